// Package cli_test runs the client commands and the demo, on a terminal and off one.
package cli_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

type M = harness.M

const (
	repo    = "acme/tiny"
	slug    = "acme-tiny_v1"
	weights = "model.safetensors"
)

// setup returns a server whose Hub has the repo, and a developer's command line.
func setup(t *testing.T) (*harness.Server, harness.CLI) {
	t.Helper()
	s := harness.Start(t)
	s.AddModel(repo, modeltest.Options{})
	return s, s.CLI(s.Developer("dev").Key)
}

func quick(args ...string) []string { return append(args, "--best-of=2", "--max-output-tokens=6") }

func holdDownload(hub *hubtest.Server, repo string) *hubtest.Holder {
	hold, holder := hubtest.Hold(100_000)
	hub.Script(repo, weights, hold)
	return holder
}

// unreachable returns the address of a server that drops every connection.
func unreachable(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(server.Close)
	return server.URL
}

func save(t *testing.T, cli harness.CLI, name, content string) string {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(cli.Dir, name), []byte(content), 0o600))
	return name
}

// A session is a command that is running, with both its outputs in one text.
type session struct {
	t        *testing.T
	command  *exec.Cmd
	keyboard io.Writer
	drained  chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

func onTerminal(t *testing.T, cli harness.CLI, args ...string) *session {
	t.Helper()
	command := cli.With("TERM=xterm", "NO_COLOR=").Command(args...)
	terminal, err := pty.StartWithSize(command, &pty.Winsize{Rows: 50, Cols: 120})
	require.NoError(t, err)
	return watch(t, command, terminal)
}

func piped(t *testing.T, cli harness.CLI, args ...string) *session {
	t.Helper()
	command := cli.Command(args...)
	output, input, err := os.Pipe()
	require.NoError(t, err)
	defer input.Close()
	command.Stdout, command.Stderr = input, input
	require.NoError(t, command.Start())
	return watch(t, command, output)
}

func watch(t *testing.T, command *exec.Cmd, output *os.File) *session {
	s := &session{t: t, command: command, keyboard: output, drained: make(chan struct{})}
	go func() {
		defer close(s.drained)
		_, _ = io.Copy(s, output) // A terminal ends with an error.
	}()
	t.Cleanup(func() {
		_ = output.Close()
		if t.Failed() {
			t.Logf("%v printed:\n%s", command.Args[1:], s.text())
		}
	})
	return s
}

func (s *session) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output.Write(p)
}

func (s *session) text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.ReplaceAll(s.output.String(), "\r\n", "\n")
}

func (s *session) await(text string) {
	s.t.Helper()
	harness.Until(s.t, "it prints "+text, func() bool { return strings.Contains(s.text(), text) })
}

func (s *session) press(keys string) {
	s.t.Helper()
	_, err := io.WriteString(s.keyboard, keys)
	require.NoError(s.t, err)
}

// end returns all the output, once the command has exited with that code.
func (s *session) end(code int) string {
	s.t.Helper()
	_ = s.command.Wait()
	harness.Receive(s.t, s.drained)
	require.Equal(s.t, code, s.command.ProcessState.ExitCode())
	return s.text()
}

const ctrlC, ctrlD = "\x03", "\x04"
