package main

import (
	"context"

	"github.com/tiltyard/tiltyard/internal/client"
)

type retryCmd struct {
	RunName  `embed:""`
	HubToken string `placeholder:"TOKEN" env:"TILTYARD_SUBMIT_TOKEN" help:"A Hub token to replace the stored one."`
	Watch    `embed:""`
}

func (c *retryCmd) Run(ctx context.Context) error {
	run, err := c.api.FindRun(ctx, c.Name, c.Kind)
	if err != nil {
		return err
	}
	response, err := client.RetryRun(ctx, c.api, run.Id, optional(c.HubToken))
	if err != nil {
		return err
	}
	return c.watch(ctx, response.RunRetry)
}
