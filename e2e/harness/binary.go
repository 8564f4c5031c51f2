// Package harness runs the real binary for end-to-end tests and benchmarks, and talks to it as a client would.
package harness

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"
)

// Root returns the top of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	root, err := findRoot()
	require.NoError(t, err)
	return root
}

var findRoot = sync.OnceValues(func() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(goMod))), err
})

// Binary returns the binary that TILTYARD_BIN names, or else builds one, under -race with the detector.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("TILTYARD_BIN"); path != "" {
		return path
	}
	path, err := build()
	require.NoError(t, err)
	return path
}

var build = sync.OnceValues(func() (string, error) {
	root, err := findRoot()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, "bin", "e2e", "tiltyard")
	if raceEnabled() {
		path = filepath.Join(root, "bin", "e2e", "race", "tiltyard")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	// Several test packages may build at once.
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	command := exec.Command("go", "build", fmt.Sprint("-race=", raceEnabled()), "-o", path, "./cmd/tiltyard")
	command.Dir = root
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the binary: %w\n%s", err, output)
	}
	return path, dependOnSource(root)
})

// dependOnSource lists the binary's source folders. go test notes what a test reads, and would
// otherwise repeat a cached result after the binary has changed.
func dependOnSource(root string) error {
	for _, folder := range []string{"cmd", "ent", "gpu", "graph", "internal", "jobs", "resolvers"} {
		if err := filepath.WalkDir(filepath.Join(root, folder), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return err
		}
	}
	return nil
}

// Reference returns the path of a file of the design's reference data, and skips the test where there is no such data.
func Reference(t testing.TB, name string) string {
	t.Helper()
	shared := filepath.Join(Root(t), "..", "shared")
	if _, err := os.Stat(shared); err != nil {
		t.Skipf("the reference file %s is not beside this checkout", name)
	}
	path := filepath.Join(shared, name)
	_, err := os.Stat(path)
	require.NoError(t, err)
	return path
}
