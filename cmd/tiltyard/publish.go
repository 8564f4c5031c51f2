package main

import (
	"context"

	"github.com/tiltyard/tiltyard/internal/client"
)

type publishCmd struct {
	Slug  string `arg:"" help:"The submission."`
	Watch `embed:""`
}

func (c *publishCmd) Run(ctx context.Context) error {
	response, err := client.Publish(ctx, c.api, c.Slug)
	if err != nil {
		return err
	}
	return c.watch(ctx, response.SubmissionPublish)
}
