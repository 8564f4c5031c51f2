package main

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/settings"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/configuration.md")

func TestTheConfigurationPageIsCurrent(t *testing.T) {
	const path, marker = "../../docs/configuration.md", "<!-- `make generate` writes all below from the flags. -->\n\n"
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	prose, tables, found := strings.Cut(string(page), marker)
	require.True(t, found)
	current := settings.Reference(settings.Of(newParser(&cli{}).Model, "serve"))
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(prose+marker+current), 0o644))
		return
	}
	assert.Equal(t, current, tables, "run make generate-docs")
}

func parseWithFile(t *testing.T, content string, args ...string) (*cli, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tiltyard.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	commands := &cli{}
	_, err := newParser(commands).Parse(append(args, "--config", path))
	return commands, err
}

func TestAFlagGoesBeforeAVariableAndThatBeforeTheFile(t *testing.T) {
	t.Setenv("TILTYARD_MAX_LIVE", "2")
	t.Setenv("TILTYARD_THREADS", "2")
	commands, err := parseWithFile(t, "max-live: 3\nthreads: 3\nmaxEngines: 3\nrate_limits: no\nlease: 1m\nmeasure: [Safety, profile]\n", "serve", "--max-live=1")
	require.NoError(t, err)
	c := commands.Serve.Config
	assert.Equal(t, []int{1, 2, 3}, []int{c.Submissions.MaxLive, c.Engines.Threads, c.Engines.MaxEngines})
	assert.False(t, c.HTTP.RateLimits)
	assert.Equal(t, time.Minute, c.Runs.Lease)
	assert.Equal(t, []string{"safety", "profile"}, c.Measurements.Measure)
	assert.Equal(t, 64, c.Submissions.MaxBestOf)
}

func TestEveryFlagOfServeIsAVariableAndAKey(t *testing.T) {
	parser := newParser(&cli{})
	serve := slices.IndexFunc(parser.Model.Children, func(n *kong.Node) bool { return n.Name == "serve" })
	var file strings.Builder
	for _, f := range parser.Model.Children[serve].Flags {
		if f.Name == "check" {
			continue
		}
		assert.Contains(t, f.Envs, "TILTYARD_"+strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_")))
		if f.Name != "config" {
			file.WriteString(f.Name + ": " + f.Default + "\n")
		}
	}
	fromFile, err := parseWithFile(t, file.String(), "serve")
	require.NoError(t, err)
	plain, err := parseWithFile(t, "", "serve")
	require.NoError(t, err)
	assert.Equal(t, plain.Serve.Config, fromFile.Serve.Config)
}

func TestBackupFindsTheDataFolderInTheServersFile(t *testing.T) {
	commands, err := parseWithFile(t, "listen: :80\ndata: /srv/tiltyard\n", "backup", "to")
	require.NoError(t, err)
	assert.Equal(t, "/srv/tiltyard", commands.Backup.Data)
}

func TestAConfigFileIsRefusedWithTheCause(t *testing.T) {
	for content, want := range map[string]string{
		"listen: :80\nmax-lives: 3":    `:2: unknown key "max-lives": did you mean "max-live"?`,
		"TILTYARD_THREADS: 3":          `did you mean "threads"?`,
		"engines:\n  threads: 3":       "the file has no sections",
		"lease: 15":                    `lease: "15" is not a time with its unit`,
		"threads: two":                 `threads: "two" is not a number`,
		"safety-gate: 0,5":             "write a point for decimals",
		"max-body: big":                `"big" is not a size`,
		"runtime: docker":              `"docker" is none of local, kserve, none`,
		"admin-key: ${KEY}":            "set TILTYARD_ADMIN_KEY",
		"threads: 1\nthreads: 2":       "already set on line 1",
		"threads = 1":                  "each as key: value",
		"cors-origins: *":              "put the value in double quotes",
		"secret-key: #x1234567890abcd": "# begins a comment",
	} {
		_, err := parseWithFile(t, content, "serve")
		require.ErrorContains(t, err, want, content)
	}
}
