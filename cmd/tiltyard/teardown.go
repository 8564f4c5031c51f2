package main

import (
	"context"

	"github.com/tiltyard/tiltyard/internal/client"
)

type teardownCmd struct {
	Slug  string `arg:"" help:"The submission."`
	Watch `embed:""`
}

func (c *teardownCmd) Run(ctx context.Context) error {
	response, err := client.Teardown(ctx, c.api, c.Slug)
	if err != nil {
		return err
	}
	return c.watch(ctx, response.SubmissionTeardown)
}
