package enginetest

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// ServeLlamaServer runs a llama-server program on a model until the test ends, and returns its base
// URL and process. It skips the test when the program is absent.
func ServeLlamaServer(t testing.TB, program, model string, args ...string) (baseURL string, process *os.Process) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("needs llama-server: %v", err)
	}
	port := freePort(t)
	var log bytes.Buffer
	cmd := exec.Command(program, append([]string{"--model", model, "--host", "127.0.0.1", "--port", port, "--api-key", Key}, args...)...)
	cmd.Stdout, cmd.Stderr = &log, &log
	require.NoError(t, cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-exited
	})

	baseURL = "http://127.0.0.1:" + port
	// llama-server gives no sign that it is ready but its health.
	for client := Connect(t, baseURL); client.Health(t.Context()) != nil; {
		select {
		case <-exited:
			t.Fatalf("llama-server exited:\n%s", &log)
		case <-time.After(50 * time.Millisecond):
		}
	}
	return baseURL, cmd.Process
}

func freePort(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}
