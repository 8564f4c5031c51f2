package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/tiltyard/tiltyard/internal/client"
)

type resubmitCmd struct {
	Slug            string   `arg:"" help:"The submission to start from. What is not given stays as it has it."`
	Repo            string   `placeholder:"REPO" help:"Another repo, or a ./folder or GGUF file to send."`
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
	fields := modelFields{input.ModelRepo, &input.Revision, &input.Subfolder, &input.GgufFile, input.Quantization}
	return c.submit(ctx, &c.DryRunFlags, fields, isLocal(c.Repo), submitter{
		check: func(conversation *client.ConversationInput) (client.Checked, error) {
			response, err := client.CheckResubmission(ctx, c.api, input, conversation)
			return response.SubmissionResubmitCheck, err
		},
		create: func() (client.Change, error) {
			response, err := client.Resubmit(ctx, c.api, input)
			return response.SubmissionResubmit, err
		},
	})
}
