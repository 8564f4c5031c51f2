package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/alecthomas/kong"

	"github.com/tiltyard/tiltyard/internal/app"
	"github.com/tiltyard/tiltyard/internal/logging"
	"github.com/tiltyard/tiltyard/internal/settings"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

// ConfigFlag lets a command take its flags from the server's config file.
type ConfigFlag struct {
	ConfigFile string `name:"config" env:"TILTYARD_CONFIG" placeholder:"FILE" help:"The server's settings in YAML or JSON, with its flags as keys. Flags and variables go before it."`
}

// BeforeResolve is called by kong once it has read the command line.
func (ConfigFlag) BeforeResolve(command *kong.Context) error {
	return settings.UseFile(command, settings.Of(command.Model, "serve"))
}

type serveCmd struct {
	ConfigFlag `embed:""`
	Check      bool       `env:"-" help:"Check the settings, list those that are set, and exit."`
	LogLevel   slog.Level `default:"info" help:"debug, info, warn or error."`
	LogFormat  string     `enum:"text,json" default:"text" help:"text or json."`
	app.Config `embed:""`
}

func (c *serveCmd) Run(ctx context.Context, command *kong.Context) error {
	flags := settings.Of(command.Model, "serve")
	for _, warning := range settings.Misspelt(flags) {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
	if c.Check {
		return c.check(settings.Explain(command, flags))
	}

	options := &slog.HandlerOptions{Level: c.LogLevel}
	var handler slog.Handler = slog.NewTextHandler(os.Stderr, options)
	if c.LogFormat == "json" {
		handler = slog.NewJSONHandler(os.Stderr, options)
	}
	slog.SetDefault(slog.New(logging.Handler(handler)))

	server, err := app.Open(ctx, c.Config)
	if err != nil {
		return err
	}
	fmt.Printf("Tiltyard is at %s\nGraphiQL is at %[1]s/graphiql\n", server.URL)
	if server.AdminKey != "" {
		fmt.Println("The admin key is in", filepath.Join(c.Data, app.AdminKeyFile))
	}
	return errors.Join(server.Run(ctx), server.Close())
}

func (c *serveCmd) check(given []settings.Given) error {
	if err := c.Config.Check(); err != nil {
		return err
	}
	table := terminal.NewTable(os.Stdout)
	for _, setting := range given {
		table.Row(setting.Key, setting.Value, setting.From)
	}
	err := table.Flush()
	fmt.Println("The settings are valid.")
	return err
}
