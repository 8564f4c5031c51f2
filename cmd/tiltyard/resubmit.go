package main

import (
	"cmp"
	"context"

	"github.com/tiltyard/tiltyard/internal/client"
)

type resubmitCmd struct {
	Slug            string `arg:"" help:"The submission to start from. What is not given stays as it has it."`
	Repo            string `placeholder:"REPO" help:"Another repo."`
	SubmissionFlags `embed:""`
	Watch           `embed:""`
}

func (c *resubmitCmd) Run(ctx context.Context) error {
	var input client.SubmissionResubmitInput
	if err := c.fill(&input); err != nil {
		return err
	}
	input.Submission, input.ModelRepo = c.Slug, cmp.Or(optional(c.Repo), input.ModelRepo)
	response, err := client.Resubmit(ctx, c.api, input)
	if err != nil {
		return err
	}
	return c.watch(ctx, response.SubmissionResubmit)
}
