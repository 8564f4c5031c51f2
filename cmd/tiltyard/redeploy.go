package main

import (
	"context"

	"github.com/tiltyard/tiltyard/internal/client"
)

type redeployCmd struct {
	Slug     string `arg:"" help:"The submission."`
	HubToken string `placeholder:"TOKEN" env:"TILTYARD_SUBMIT_TOKEN" help:"A Hub token to replace the stored one."`
	Watch    `embed:""`
}

func (c *redeployCmd) Run(ctx context.Context) error {
	response, err := client.Redeploy(ctx, c.api, c.Slug, optional(c.HubToken))
	if err != nil {
		return err
	}
	return c.watch(ctx, response.SubmissionRedeploy)
}
