package engine_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/engine"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

func TestTheCommandExitsQuietlyInMidDecode(t *testing.T) {
	t.Parallel()
	path := gguf(t, modeltest.Options{})
	for name, end := range map[string]func(*enginetest.Child) error{
		"input closes": func(c *enginetest.Child) error { return c.Input.Close() },
		"SIGTERM":      func(c *enginetest.Child) error { return c.Process.Signal(syscall.SIGTERM) },
	} {
		child := enginetest.StartChild(t, "--model", path, "--threads", "1")
		url := child.AwaitURL(t)
		result := startEndless(t.Context(), enginetest.Connect(t, url))
		awaitPending(t, url, 1)

		require.NoError(t, end(child), name)

		require.NoError(t, child.Wait(), name)
		assert.Equal(t, engine.VectorWarning(), strings.TrimSpace(child.Errors.String()), name)
		assert.True(t, fault.Is(<-result, fault.EngineFailed), name)
	}
}

func TestTheCommandExitsInMidLoad(t *testing.T) {
	t.Parallel()
	// Opening a pipe that nobody writes to never returns.
	path := filepath.Join(t.TempDir(), "slow.gguf")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	child := enginetest.StartChild(t, "--model", path)
	require.NoError(t, child.Input.Close())
	assert.NoError(t, child.Wait())
}

func TestTheCommandSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	path, cut := gguf(t, modeltest.Options{}), filepath.Join(t.TempDir(), "cut.gguf")
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(cut, whole[:len(whole)-1000], 0o600))

	for want, args := range map[string][]string{
		"failed to open":          {"--model", path + ".absent"},
		"corrupted or incomplete": {"--model", cut},
		"first, last or mean":     {"--model", path, "--pooling", "max"},
		"is for encoders":         {"--model", path, "--pooling", "first"},
		"--context must be":       {"--model", path, "--context", "0"},
	} {
		child := enginetest.StartChild(t, args...)
		require.Error(t, child.Wait(), want)
		assert.Contains(t, child.Errors.String(), want)
	}
}

func TestTheCommandNeedsAKey(t *testing.T) {
	t.Setenv(engine.KeyVariable, "")
	assert.ErrorContains(t, new(engine.Command).Run(t.Context()), engine.KeyVariable)
}
