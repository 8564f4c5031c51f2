package main

import (
	"context"

	"github.com/tiltyard/tiltyard/internal/client"
)

type deactivateCmd struct {
	Slug  string `arg:"" help:"The submission."`
	Watch `embed:""`
}

func (c *deactivateCmd) Run(ctx context.Context) error {
	response, err := client.Deactivate(ctx, c.api, c.Slug)
	if err != nil {
		return err
	}
	return c.watch(ctx, response.SubmissionDeactivate)
}
