package local_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/blob/folder"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/local"
	"github.com/tiltyard/tiltyard/internal/serving/runtimetest"
)

// The end of a process that is no child of the test, and a change of status, send no signal.
const (
	patience = time.Minute
	tick     = 20 * time.Millisecond
)

// wrapped is the built-in engine behind a line of shell.
func wrapped(t *testing.T, script string) []string {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	return []string{"/bin/sh", "-c", script + "\n" + `exec "$0" engine "$@"`, self}
}

func readText(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	require.NoError(t, err)
	return strings.TrimSpace(string(content))
}

func TestKilledOrStoppedEngineComesBack(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			runtime, store, _ := setup(t, local.Config{Timing: local.Timing{HealthInterval: tick, HealthTimeout: 3 * time.Second}})
			spec := runtimetest.NewSpec(t, store, "chat", modeltest.Options{})
			before, err := runtimetest.Reply(t.Context(), runtime, spec)
			require.NoError(t, err)
			pid := pids(t.Context(), runtime)[0]

			require.NoError(t, syscall.Kill(pid, signal))
			require.Eventually(t, func() bool {
				status, _ := runtime.Status(t.Context(), spec.Name)
				return status.Health == serving.Ready && status.Restarts > 0
			}, patience, tick)
			assert.False(t, alive(pid))
			after, err := runtimetest.Reply(t.Context(), runtime, spec)
			require.NoError(t, err)
			assert.Equal(t, before, after)
		})
	}
}

func TestEngineGetsAFreshKeyAndNoSecret(t *testing.T) {
	t.Setenv("HF_TOKEN", "hf_secret")
	t.Setenv("TILTYARD_ADMIN_KEY", "admin_secret")
	t.Setenv("ANY_OTHER_NAME", "other_secret")
	seen := filepath.Join(t.TempDir(), "seen")
	runtime, store, _ := setup(t, local.Config{Command: wrapped(t, fmt.Sprintf(`{ env; echo "$@"; } >> %q`, seen))})
	for _, name := range []string{"one", "two"} {
		require.NoError(t, runtime.Deploy(t.Context(), runtimetest.NewSpec(t, store, name, modeltest.Options{}), nil))
	}
	text := readText(t, seen)
	assert.NotContains(t, text, "_secret")
	keys := regexp.MustCompile(`TILTYARD_ENGINE_KEY=(\w{20,})`).FindAllStringSubmatch(text, -1)
	require.Len(t, keys, 2)
	assert.Equal(t, 1, strings.Count(text, keys[0][1]), "neither in a flag nor used twice")
	group, err := syscall.Getpgid(pids(t.Context(), runtime)[0])
	require.NoError(t, err)
	assert.NotEqual(t, syscall.Getpgrp(), group)
}

func TestFailedStartQuotesTheEngine(t *testing.T) {
	t.Parallel()
	store := newStore(t)
	spec := runtimetest.NewSpec(t, store, "chat", modeltest.Options{})
	for name, c := range map[string]struct {
		cfg     local.Config
		want    string
		passing bool
	}{
		"refused":   {local.Config{Command: wrapped(t, `echo "bad tensor in $2" >&2; exit 3`)}, "(exit status 3); its last output was: bad tensor in model.gguf", false},
		"no memory": {local.Config{Command: wrapped(t, `echo "cudaMalloc failed: out of memory" >&2; exit 1`)}, "out of memory", true},
		"killed":    {local.Config{Command: wrapped(t, `kill -9 $$`)}, "signal: killed", true},
		"slow":      {local.Config{Command: wrapped(t, `sleep 600`), Timing: local.Timing{Start: tick}}, "did not load in time", true},
		"missing":   {local.Config{Command: []string{filepath.Join(t.TempDir(), "none")}}, "could not be started", true},
	} {
		c.cfg.Store = store
		runtime, _, _ := setup(t, c.cfg)
		err := runtime.Deploy(t.Context(), spec, nil)
		require.ErrorContains(t, err, c.want, name)
		assert.Equal(t, c.passing, fault.As(err).Passing, name)
		assert.NotContains(t, err.Error(), os.TempDir(), name)
	}
}

type serverOrder struct {
	Dir     string
	Program local.Program
	Command []string
	Spec    serving.Spec
}

// runIfServer makes the test binary a server that deploys one engine, prints its process id and waits.
func runIfServer() {
	if len(os.Args) != 3 || os.Args[1] != "server" {
		return
	}
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	var order serverOrder
	must(json.Unmarshal([]byte(os.Args[2]), &order))
	store, err := folder.Open(folder.Config{Dir: order.Dir})
	must(err)
	ctx := context.Background()
	runtime, _, err := local.New(ctx, local.Config{Store: store, Program: order.Program, Command: order.Command, Threads: 1, Probe: noCards()})
	must(err)
	must(runtime.Deploy(ctx, order.Spec, nil))
	fmt.Println(pids(ctx, runtime)[0])
	_, _ = io.Copy(io.Discard, os.Stdin)
	runtime.Close()
	os.Exit(0)
}

// startServer returns the process id of the server's engine, and a function that kills the server.
func startServer(t *testing.T, order serverOrder) (engine int, kill func()) {
	t.Helper()
	order.Dir = t.TempDir()
	store, err := folder.Open(folder.Config{Dir: order.Dir})
	require.NoError(t, err)
	order.Spec = runtimetest.NewSpec(t, store, "chat", modeltest.Options{})
	encoded, err := json.Marshal(order)
	require.NoError(t, err)
	server := exec.CommandContext(t.Context(), os.Args[0], "server", string(encoded))
	server.Stderr = os.Stderr
	_, err = server.StdinPipe()
	require.NoError(t, err)
	output, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	_, err = fmt.Fscanln(bufio.NewReader(output), &engine)
	require.NoError(t, err)
	require.True(t, alive(engine))
	return engine, func() {
		require.NoError(t, server.Process.Kill())
		require.Error(t, server.Wait())
	}
}

func TestNothingOutlivesAKilledServer(t *testing.T) {
	t.Parallel()
	record := filepath.Join(t.TempDir(), "pid")
	engine, kill := startServer(t, serverOrder{Command: wrapped(t, fmt.Sprintf(`trap '' HUP; sleep 600 & echo $! > %q`, record))})
	deaf, err := strconv.Atoi(readText(t, record))
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(engine, syscall.SIGSTOP))
	kill()
	assert.Eventually(t, func() bool { return !alive(engine) && !alive(deaf) }, patience, tick)
}

func TestPeerLlamaServerDiesWithAKilledServer(t *testing.T) {
	t.Parallel()
	needLlamaServer(t)
	engine, kill := startServer(t, serverOrder{Program: local.LlamaServer})
	kill()
	assert.Eventually(t, func() bool { return !alive(engine) }, patience, tick)
}
