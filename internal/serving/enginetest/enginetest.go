// Package enginetest runs the real engine for tests, in the test's process or as a child.
package enginetest

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/engine"
)

// Key is the key of the engines that this package starts.
const Key = "engine-test-key"

// Start serves options.Model until the test ends, and returns a client for it. Sizes left at zero
// get the command's defaults, but for a single thread, which stays fast on a loaded machine.
func Start(t testing.TB, options engine.Options) *serving.Client {
	t.Helper()
	return Connect(t, Serve(t, options))
}

// Serve is Start for tests that want the engine's base URL.
func Serve(t testing.TB, options engine.Options) (baseURL string) {
	t.Helper()
	options.Context = cmp.Or(options.Context, 4096)
	options.Sequences = cmp.Or(options.Sequences, 16)
	options.Threads = cmp.Or(options.Threads, 1)
	options.Queue = cmp.Or(options.Queue, 64)
	options.StallTimeout = cmp.Or(options.StallTimeout, time.Minute)
	loaded, err := engine.Load(options)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)

	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- loaded.Serve(ctx, listener, Key) }()
	t.Cleanup(func() {
		stop()
		assert.NoError(t, <-served)
	})
	return "http://" + listener.Addr().String()
}

// Connect returns a client that has Key, and is closed when the test ends.
func Connect(t testing.TB, baseURL string) *serving.Client {
	client := serving.NewClient(baseURL, Key)
	t.Cleanup(client.Close)
	return client
}

// RunIfEngine makes a test binary that was started as `BINARY engine ...` behave as `tiltyard engine`
// and exit. Otherwise it returns at once. Call it first in TestMain.
func RunIfEngine() {
	if len(os.Args) < 2 || os.Args[1] != "engine" {
		return
	}
	var cli struct {
		Engine engine.Command `cmd:""`
	}
	kong.Parse(&cli, kong.Name("tiltyard"))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := cli.Engine.Run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "tiltyard:", err)
		os.Exit(1)
	}
	os.Exit(0)
}
