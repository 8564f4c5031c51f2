package main

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/tiltyard/tiltyard/internal/doctor"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type doctorCmd struct {
	Data       string `default:"data" env:"TILTYARD_DATA" placeholder:"FOLDER" help:"The server's data folder."`
	SecretKey  string `env:"TILTYARD_SECRET_KEY" placeholder:"KEY" help:"The server's secret key, if it is not in the data folder."`
	ConfigFlag `embed:""`
	JSONFlag   `embed:""`
	Remote     `embed:""`
}

func (c *doctorCmd) Run(ctx context.Context) error {
	findings := doctor.Examine(ctx, doctor.Config{Data: c.Data, SecretKey: c.SecretKey, API: c.api, ExpectServer: c.URL != defaultURL})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	err := c.print(findings, func() error {
		table := terminal.NewTable(os.Stdout)
		for _, f := range findings {
			table.Row(f.Status, f.Check, f.Detail)
		}
		return table.Flush()
	})
	if slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Status == doctor.Failed }) {
		return errors.New("a check has failed")
	}
	return err
}
