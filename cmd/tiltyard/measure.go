package main

import (
	"context"

	"github.com/tiltyard/tiltyard/internal/client"
)

type measureCmd struct {
	Slug        string             `arg:"" help:"The submission."`
	Measurement client.Measurement `arg:"" help:"safety, profile or evaluate."`
	Watch       `embed:""`
}

func (c *measureCmd) Run(ctx context.Context) error {
	response, err := client.Measure(ctx, c.api, c.Slug, c.Measurement)
	if err != nil {
		return err
	}
	return c.watch(ctx, response.SubmissionMeasure)
}
