package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
)

// KeyVariable names the environment variable that holds the engine's key. A flag would show the key
// to everyone who can list processes.
const KeyVariable = "TILTYARD_ENGINE_KEY"

// Command is `tiltyard engine`. It owns its process.
type Command struct {
	Options    `embed:""`
	Listen     string `default:"127.0.0.1:0" help:"The address to listen on. Port 0 takes a free one."`
	WatchStdin bool   `help:"Exit as soon as standard input closes."`
}

// Run loads the model, prints the address, and serves until ctx ends.
func (c *Command) Run(ctx context.Context) error {
	key := os.Getenv(KeyVariable)
	if key == "" {
		return errors.New("set " + KeyVariable + " to the key that clients must send")
	}
	// A load or a decode cannot be interrupted, and the engine has nothing to save.
	defer context.AfterFunc(ctx, func() { os.Exit(0) })()
	if c.WatchStdin {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(0)
		}()
	}
	// Otherwise a failed assertion starts a debugger, whose output buries the cause.
	if err := os.Setenv("GGML_NO_BACKTRACE", "1"); err != nil {
		return err
	}
	if warning := VectorWarning(); warning != "" {
		fmt.Fprintln(os.Stderr, warning)
	}

	engine, err := Load(c.Options)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return err
	}
	fmt.Println("listening on", listener.Addr())
	return engine.Serve(ctx, listener, key)
}
