package harness

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// CLI runs the binary's commands in a folder of its own.
type CLI struct {
	Dir   string
	env   []string
	input string
	t     testing.TB
}

// NewCLI returns a command line that knows no server.
func NewCLI(t testing.TB) CLI { return CLI{Dir: t.TempDir(), env: Environment(), t: t} }

// CLI returns a command line that talks to the server with that key.
func (s *Server) CLI(key string) CLI {
	return NewCLI(s.t).With("TILTYARD_URL="+s.URL, "TILTYARD_API_KEY="+key, "HF_ENDPOINT="+s.Hub.URL)
}

// With adds variables.
func (c CLI) With(env ...string) CLI {
	c.env = slices.Concat(c.env, env)
	return c
}

// Reading sets the standard input.
func (c CLI) Reading(input string) CLI {
	c.input = input
	return c
}

// Command returns a command that has not started. It is killed when the test or the patience ends.
func (c CLI) Command(args ...string) *exec.Cmd {
	binary := Binary(c.t)
	ctx, cancel := context.WithTimeout(c.t.Context(), Patience)
	c.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, binary, args...)
	command.Dir, command.Env = c.Dir, c.env
	return command
}

// Try runs a command to its end.
func (c CLI) Try(args ...string) (stdout, stderr string, code int) {
	c.t.Helper()
	var out, problems strings.Builder
	command := c.Command(args...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(c.input), &out, &problems
	require.NoError(c.t, command.Start())
	_ = command.Wait() // The code tells.
	return out.String(), problems.String(), command.ProcessState.ExitCode()
}

// Run returns the standard output of a command that must succeed.
func (c CLI) Run(args ...string) string {
	c.t.Helper()
	stdout, stderr, code := c.Try(args...)
	require.Zero(c.t, code, "%v\n%s%s", args, stdout, stderr)
	return stdout
}

// JSON is Run with --json, whose output must be one value and nothing else.
func (c CLI) JSON(args ...string) gjson.Result {
	c.t.Helper()
	stdout := c.Run(append(args, "--json")...)
	require.True(c.t, gjson.Valid(stdout), stdout)
	return gjson.Parse(stdout)
}

// Fails returns the standard error of a command that must fail.
func (c CLI) Fails(args ...string) string {
	c.t.Helper()
	stdout, stderr, code := c.Try(args...)
	require.Positive(c.t, code, "%v\n%s%s", args, stdout, stderr)
	return stderr
}
