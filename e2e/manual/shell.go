package manual

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

// Shell is one bash, in which a block sees the variables and the folder that the one before has left.
type Shell struct {
	t       *testing.T
	scratch string
	input   io.Writer
	ended   chan bool
}

// The stand-ins keep the commands that would never end, or would build, from doing so.
const (
	tiltyardStandIn = `#!/bin/sh
case "$1" in
serve) exec "$TESTED_BINARY" "$@" --check ;;
demo) exec "$TESTED_BINARY" "$@" --exit --listen 127.0.0.1:0 ;;
esac
exec "$TESTED_BINARY" "$@"
`
	makeStandIn = `#!/bin/sh
for word; do
  case "$word" in *=* | -*) continue ;; esac
  grep -qs "^$word:" "$CHECKOUT/Makefile" "$CHECKOUT"/mk/*.mk || { echo "make has no target $word"; exit 1; }
done
`
)

// NewShell starts a bash in dir, with tiltyard on its PATH.
func NewShell(t *testing.T, dir string, env ...string) *Shell {
	t.Helper()
	s := &Shell{t: t, scratch: t.TempDir(), ended: make(chan bool, 1)}
	for name, content := range map[string]string{"tiltyard": tiltyardStandIn, "make": makeStandIn, ".curlrc": "fail\nsilent\nshow-error\n"} {
		require.NoError(t, os.WriteFile(filepath.Join(s.scratch, name), []byte(content), 0o700))
	}
	bash := exec.Command("bash", "--noprofile", "--norc", "-euo", "pipefail")
	bash.Dir, bash.SysProcAttr = dir, &syscall.SysProcAttr{Setpgid: true}
	bash.Env = append(append(harness.Environment(), env...), "PATH="+s.scratch+":"+os.Getenv("PATH"), "CURL_HOME="+s.scratch,
		"TESTED_BINARY="+harness.Binary(t), "CHECKOUT="+harness.Root(t))
	var err error
	s.input, err = bash.StdinPipe()
	require.NoError(t, err)
	marks, err := bash.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, bash.Start())
	go func() {
		defer close(s.ended)
		for lines := bufio.NewScanner(marks); lines.Scan(); {
			s.ended <- true
		}
	}()
	t.Cleanup(func() {
		// The group holds what the examples have started in the background.
		_ = syscall.Kill(-bash.Process.Pid, syscall.SIGKILL)
		_ = bash.Wait()
	})
	return s
}

// Run returns what a script has printed, and an error if one of its commands failed. After that the shell is gone.
func (s *Shell) Run(script string) (string, error) {
	s.t.Helper()
	source, log := filepath.Join(s.scratch, "example.sh"), filepath.Join(s.scratch, "output")
	require.NoError(s.t, os.WriteFile(source, []byte(script), 0o600))
	_, err := fmt.Fprintf(s.input, "source %q </dev/null >%q 2>&1\necho\n", source, log)
	require.NoError(s.t, err)
	select {
	case succeeded := <-s.ended:
		if !succeeded {
			err = errors.New("a command failed")
		}
	case <-time.After(2 * harness.Patience):
		err = errors.New("it did not end")
	}
	output, _ := os.ReadFile(log)
	return strings.TrimSpace(string(output)), err
}
