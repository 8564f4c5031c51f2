package main

import (
	"context"
	"os"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type cancelCmd struct {
	RunName  `embed:""`
	JSONFlag `embed:""`
	Remote   `embed:""`
}

func (c *cancelCmd) Run(ctx context.Context) error {
	run, err := c.api.FindRun(ctx, c.Name, c.Kind)
	if err != nil {
		return err
	}
	if _, err := client.CancelRun(ctx, c.api, run.Id); err != nil {
		return err
	}
	if run, err = c.api.Run(ctx, run.Id); err != nil {
		return err
	}
	return c.print(run, func() error {
		terminal.Say(os.Stdout, "The %s run %s is %s.", run.Kind, run.Id, run.Status)
		return nil
	})
}
