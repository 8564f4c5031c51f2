//go:build dist

// Package dist_test runs the binaries that users get, outside the checkout. `make test-dist` runs it.
package dist_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

const module = "github.com/tiltyard/tiltyard"

func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Env = dir, env
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

// demo takes real models if the Hub answers, and tiny ones if not.
func demo(t *testing.T, binary string) string {
	t.Helper()
	output := run(t, t.TempDir(), harness.Environment(), binary, "demo", "--exit", "--listen", "127.0.0.1:0")
	t.Log(output)
	assert.Equal(t, 2, strings.Count(output, " is deployed."))
	assert.Regexp(t, `(?s)The leaderboard\n.*\n1 .*_v1\n2 .*_v1\n`, output)
	return output
}

func TestTheArchiveRunsTheDemo(t *testing.T) {
	archives, err := filepath.Glob(filepath.Join(harness.Root(t), "dist", "*.tar.gz"))
	require.NoError(t, err)
	require.Len(t, archives, 1, "run make dist")
	dir := t.TempDir()
	run(t, dir, nil, "tar", "-xzf", archives[0], "--strip-components", "1")
	binary := filepath.Join(dir, "tiltyard")

	version := strings.Fields(run(t, dir, nil, binary, "version"))[1]
	assert.Contains(t, filepath.Base(archives[0]), "-"+version+"-")
	assert.FileExists(t, filepath.Join(dir, "docs", "configuration.md"))
	assert.FileExists(t, filepath.Join(dir, "licenses", "go", "LICENSE"))
	assert.DirExists(t, filepath.Join(dir, "licenses", "modules", "github.com", "ollama"))
	if runtime.GOOS == "linux" {
		assert.DirExists(t, filepath.Join(dir, "licenses", "c++-runtime"))
		assert.NotContains(t, run(t, dir, nil, "ldd", binary), "libstdc++")
	}
	assert.NotContains(t, demo(t, binary), "without vector instructions")
}

func TestGoInstallFromGitRunsTheDemo(t *testing.T) {
	dir := t.TempDir()
	origin := filepath.Join(dir, "origin")
	run(t, dir, nil, "git", "init", "--quiet", "--bare", "--initial-branch", "main", origin)
	run(t, origin, nil, "git", "fetch", "--quiet", "--update-shallow", harness.Root(t), "HEAD:main")
	commit := strings.TrimSpace(run(t, origin, nil, "git", "rev-parse", "main"))

	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "CGO_") || strings.HasPrefix(entry, "GOFLAGS=")
	})
	// git is told that the module's address is that folder.
	env = append(env, "GOBIN="+dir, "GOPRIVATE="+module, "GONOPROXY="+module, "GONOSUMDB="+module,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+origin+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	run(t, dir, env, "go", "install", module+"/cmd/tiltyard@"+commit)

	binary := filepath.Join(dir, "tiltyard")
	assert.Contains(t, run(t, dir, nil, binary, "version"), commit[:12])
	if output := demo(t, binary); runtime.GOARCH == "amd64" {
		assert.Contains(t, output, "without vector instructions")
	}
}
