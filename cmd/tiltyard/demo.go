package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/internal/app"
	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/demo"
	"github.com/tiltyard/tiltyard/internal/settings"
)

// The demo reads no TILTYARD_ variable, so that it can never touch a real installation.
type demoCmd struct {
	Data   string `default:"demo-data" placeholder:"FOLDER" help:"The demo's own data folder. The default is demo-data."`
	Listen string `placeholder:"ADDRESS" help:"The address to answer on. By default 127.0.0.1:8080, or a free port if that is taken."`
	Tiny   bool   `help:"Use tiny generated checkpoints, and ask the Hub for nothing."`
	Learn  bool   `help:"Then learn a reward from simulated users, and compare it with ranking by likelihood."`
	Exit   bool   `help:"Stop at the end, instead of staying up."`
}

func (c *demoCmd) Run(ctx context.Context) error {
	config, err := c.config()
	if err != nil {
		return err
	}
	logPath := filepath.Join(c.Data, "server.log")
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	slog.SetDefault(slog.New(slog.NewTextHandler(log, nil)))

	server, err := app.Open(ctx, config)
	if errors.Is(err, syscall.EADDRINUSE) && c.Listen == "" {
		config.Listen = "127.0.0.1:0"
		server, err = app.Open(ctx, config)
	}
	if err != nil {
		return err
	}
	err = c.show(ctx, server, config.Models.ModelsDir)
	if err != nil && ctx.Err() == nil {
		// Advice on TILTYARD_URL would be wrong here, so the error is not wrapped.
		err = fmt.Errorf("%s\nThe server's log is in %s", err.Error(), logPath)
	}
	return cmp.Or(err, server.Close())
}

// config returns a server's default settings, for the demo's folder.
func (c *demoCmd) config() (config app.Config, err error) {
	parser, err := kong.New(&config, settings.NoVariables())
	if err != nil {
		return config, err
	}
	if _, err := parser.Parse(nil); err != nil {
		return config, err
	}
	config.Data, config.Listen = c.Data, cmp.Or(c.Listen, config.Listen)
	// The measurements that follow each deploy would keep a laptop busy for minutes.
	config.Measurements.SafetyBudget, config.Measurements.ProfileBudget = 15*time.Second, 30*time.Second
	if c.Learn {
		config.Measurements.Measure = []string{"none"}
	}
	// The classifier is a larger download than the demo's models.
	config.Measurements.SafetyJudge = "words"
	// Its folder of models marks a folder as the demo's.
	config.Models.ModelsDir = filepath.Join(c.Data, "demo-models")
	if _, err := os.Stat(filepath.Join(c.Data, app.DatabaseFile)); err == nil {
		if _, err := os.Stat(config.Models.ModelsDir); err != nil {
			return config, fmt.Errorf("%s is a server's data folder: give the demo one of its own with --data", c.Data)
		}
	}
	return config, os.MkdirAll(config.Models.ModelsDir, 0o700)
}

// show runs the server for as long as the demo lasts.
func (c *demoCmd) show(ctx context.Context, server *app.App, modelsDir string) error {
	api, err := client.New(server.URL, server.AdminKey)
	if err != nil {
		return err
	}
	d := &demo.Demo{API: api, Key: server.AdminKey, Data: c.Data, ModelsDir: modelsDir, Tiny: c.Tiny, In: os.Stdin, Out: os.Stdout}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return server.Run(ctx) })
	group.Go(func() error {
		defer stop()
		err := d.Play(ctx)
		if err == nil && c.Learn {
			err = d.Learn(ctx)
		}
		if err != nil || c.Exit {
			return err
		}
		d.Invite()
		<-ctx.Done()
		return nil
	})
	return group.Wait()
}
