// Command tiltyard is an arena for chat models: the server, its client, its engine and its tools.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/tiltyard/tiltyard/internal/settings"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type cli struct {
	Serve  serveCmd  `cmd:"" group:"Server" help:"Run the server."`
	Backup backupCmd `cmd:"" group:"Server" help:"Copy a data folder, even while its server runs."`
	Copy   copyCmd   `cmd:"" group:"Server" help:"Copy a data folder to PostgreSQL and S3."`

	Quantize quantizeCmd `cmd:"" group:"Without a server" help:"Convert a folder of safetensors to a GGUF file."`
	Rate     rateCmd     `cmd:"" group:"Without a server" help:"Rate the models of a battle log."`
	Engine   engineCmd   `cmd:"" group:"Without a server" help:"Serve one GGUF file. The server starts this itself."`
	Version  versionCmd  `cmd:"" group:"Without a server" help:"Print this binary's version."`
}

// The exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

func newParser(commands *cli) *kong.Kong {
	return kong.Must(commands,
		kong.Name("tiltyard"),
		kong.Description("An arena for chat models."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		settings.Variables("serve", "copy"),
	)
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal has begun a clean stop, a second one ends the process at once.
	context.AfterFunc(ctx, stop)

	settings.DropEmptyVariables()
	command, err := newParser(&cli{}).Parse(spelledOut(os.Args[1:]))
	if err != nil {
		exit(exitUsage, err)
	}
	command.BindTo(ctx, (*context.Context)(nil))
	switch err := command.Run(); {
	case err == nil:
	case ctx.Err() == nil:
		exit(exitFailed, err)
	case err == context.Canceled || err == context.Cause(ctx): //nolint:errorlint // A wrapped one has more to say.
		exit(exitInterrupted, errors.New("interrupted"))
	default:
		exit(exitInterrupted, err)
	}
}

// spelledOut turns the other usual ways to ask for help or the version into ours.
func spelledOut(args []string) []string {
	switch {
	case len(args) == 0:
		return []string{"--help"}
	case args[0] == "help":
		return append(args[1:], "--help")
	case args[0] == "--version":
		return []string{"version"}
	}
	return args
}

func exit(code int, err error) {
	for line := range strings.SplitSeq(terminal.Block(err.Error()), "\n") {
		fmt.Fprintln(os.Stderr, "tiltyard:", line)
	}
	os.Exit(code)
}
