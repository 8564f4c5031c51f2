package enginetest

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/serving/engine"
)

// Child is an engine in a process of its own.
type Child struct {
	*exec.Cmd
	// Input is the child's standard input.
	Input  io.Closer
	output *bufio.Reader
	// Errors holds its standard error, once Wait has returned.
	Errors bytes.Buffer
}

// StartChild runs the test binary, whose TestMain must call RunIfEngine, as `tiltyard engine` with
// --watch-stdin and the arguments. The child is killed when the test ends.
func StartChild(t testing.TB, args ...string) *Child {
	t.Helper()
	binary, err := os.Executable()
	require.NoError(t, err)
	return StartChildOf(t, binary, nil, args...)
}

// StartChildOf is StartChild for another build of the test binary, with more variables in its environment.
func StartChildOf(t testing.TB, binary string, env []string, args ...string) *Child {
	t.Helper()
	c := &Child{Cmd: exec.Command(binary, append([]string{"engine", "--watch-stdin"}, args...)...)}
	c.Env, c.Stderr = slices.Concat(os.Environ(), env, []string{engine.KeyVariable + "=" + Key}), &c.Errors
	input, err := c.StdinPipe()
	require.NoError(t, err)
	c.Input = input
	output, err := c.StdoutPipe()
	require.NoError(t, err)
	c.output = bufio.NewReader(output)
	require.NoError(t, c.Start())
	t.Cleanup(func() {
		_ = c.Process.Kill()
		_ = c.Wait()
	})
	return c
}

// AwaitURL waits until the child listens, and returns its base URL. It can be called once.
func (c *Child) AwaitURL(t testing.TB) string {
	t.Helper()
	line, _ := c.output.ReadString('\n')
	address, found := strings.CutPrefix(strings.TrimSpace(line), "listening on ")
	if !found {
		_ = c.Process.Kill()
		_ = c.Wait()
		t.Fatalf("the engine printed %q and %q", line, &c.Errors)
	}
	return "http://" + address
}
