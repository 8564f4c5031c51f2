// Command tiltyard is an arena for chat models: the server, its engine and its tools.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

type cli struct {
	Serve    serveCmd    `cmd:"" help:"Run the server."`
	Copy     copyCmd     `cmd:"" help:"Copy a data folder to PostgreSQL and S3."`
	Quantize quantizeCmd `cmd:"" help:"Convert a folder of safetensors to a GGUF file."`
	Rate     rateCmd     `cmd:"" help:"Rate the models of a battle log."`
	Engine   engineCmd   `cmd:"" help:"Serve one GGUF file. The server starts this itself."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal has begun a clean stop, a second one ends the process at once.
	context.AfterFunc(ctx, stop)

	command := kong.Parse(&cli{},
		kong.Name("tiltyard"),
		kong.Description("An arena for chat models."),
		kong.DefaultEnvars("TILTYARD"),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	if err := command.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "tiltyard:", err)
		os.Exit(1)
	}
}
