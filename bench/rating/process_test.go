//go:build bench

// Package rating_test measures rating against its peers. Run it with `make bench-rating`.
package rating_test

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// cost is what one process took, from start to exit.
type cost struct {
	wall, cpu time.Duration
	megabytes float64
}

// measure runs a command and returns its output. Linux counts the memory of the parent at the start into the
// child's peak, so this process must stay small.
func measure(t *testing.T, cmd *exec.Cmd) ([]byte, cost) {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	start := time.Now()
	out, err := cmd.Output()
	wall := time.Since(start)
	require.NoError(t, err, "%s\n%s", out, &stderr)

	usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	require.True(t, ok)
	bytes := float64(usage.Maxrss)
	if runtime.GOOS != "darwin" {
		bytes *= 1024
	}
	return out, cost{wall, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), bytes / 1e6}
}

func program(t *testing.T, variable string) string {
	t.Helper()
	path := os.Getenv(variable)
	if path == "" {
		t.Skipf("%s is not set: run make bench-rating", variable)
	}
	return path
}

func verdict(t *testing.T, met bool) string {
	if met {
		return "met"
	}
	t.Fail()
	return "MISSED"
}
