package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/tiltyard/tiltyard/internal/app"
)

type serveCmd struct {
	ConfigFile string     `name:"config" placeholder:"FILE" help:"A YAML or JSON file whose keys are these flags. Flags and variables go before it."`
	LogLevel   slog.Level `default:"info" help:"debug, info, warn or error."`
	LogFormat  string     `enum:"text,json" default:"text" help:"text or json."`
	app.Config `embed:""`
}

func (c *serveCmd) Run(ctx context.Context) error {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	var handler slog.Handler = slog.NewTextHandler(os.Stderr, options)
	if c.LogFormat == "json" {
		handler = slog.NewJSONHandler(os.Stderr, options)
	}
	slog.SetDefault(slog.New(handler))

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
