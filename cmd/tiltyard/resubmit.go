package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/tiltyard/tiltyard/internal/client"
)

type resubmitCmd struct {
	Slug            string   `arg:"" help:"The submission to start from. What is not given stays as it has it."`
	Repo            string   `placeholder:"REPO" help:"Another repo."`
	Clear           []string `placeholder:"FIELD" help:"Settings to put back to their defaults, named as in a file: quantization, formatter, generationParams.topK."`
	DryRunFlags     `embed:""`
	SubmissionFlags `embed:""`
	Watch           `embed:""`
}

func (c *resubmitCmd) Run(ctx context.Context) error {
	var input client.SubmissionResubmitInput
	if err := errors.Join(c.fill(&input), c.checkDryRunFlags()); err != nil {
		return err
	}
	input.Submission, input.ModelRepo = c.Slug, cmp.Or(optional(c.Repo), input.ModelRepo)
	input.Clear = append(input.Clear, c.Clear...)
	if c.DryRun {
		return c.dryRun(&c.Watch, func(conversation *client.ConversationInput) (*client.Report, error) {
			response, err := client.CheckResubmission(ctx, c.api, input, conversation)
			if err != nil {
				return nil, err
			}
			return response.SubmissionResubmitCheck.Report, nil
		})
	}
	response, err := client.Resubmit(ctx, c.api, input)
	if err != nil {
		return err
	}
	return c.watch(ctx, response.SubmissionResubmit)
}
