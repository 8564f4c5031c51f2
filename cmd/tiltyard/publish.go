package main

import (
	"context"

	"github.com/tiltyard/tiltyard/internal/client"
)

type publishCmd struct {
	Slug     string `arg:"" help:"The submission."`
	Unlisted bool   `help:"Have it stay out of the pool, or leave it."`
	Watch    `embed:""`
}

func (c *publishCmd) Run(ctx context.Context) error {
	response, err := client.Publish(ctx, c.api, c.Slug, optional(c.Unlisted))
	if err != nil {
		return err
	}
	return c.watch(ctx, response.SubmissionPublish)
}
