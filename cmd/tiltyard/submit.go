package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/client"
)

type submitCmd struct {
	Model           string `arg:"" optional:"" help:"owner/name, the address of the repo's page, or a file of settings."`
	DryRunFlags     `embed:""`
	SubmissionFlags `embed:""`
	Watch           `embed:""`
}

func (c *submitCmd) Run(ctx context.Context) error {
	input, err := c.input()
	if err != nil {
		return err
	}
	if c.DryRun {
		return c.dryRun(&c.Watch, func(conversation *client.ConversationInput) (*client.Report, error) {
			response, err := client.CheckSubmission(ctx, c.api, input, conversation)
			if err != nil {
				return nil, err
			}
			return response.SubmissionCheck.Report, nil
		})
	}
	response, err := client.Submit(ctx, c.api, input)
	if err != nil {
		return err
	}
	return c.watch(ctx, response.SubmissionCreate)
}

func (c *submitCmd) input() (input client.SubmissionInput, err error) {
	if c.File == "" && namesFile(c.Model) {
		c.File, c.Model = c.Model, ""
	}
	if err := c.fill(&input); err != nil {
		return input, err
	}
	input.ModelRepo = cmp.Or(c.Model, input.ModelRepo)
	switch {
	case input.ModelRepo == "" && c.File != "":
		err = fmt.Errorf("%s names no model: add modelRepo to it, or run `tiltyard submit OWNER/NAME -f %[1]s`", c.File)
	case input.ModelRepo == "":
		err = errors.New("name a repo, as in `tiltyard submit distilbert/distilgpt2`, or a file of settings")
	default:
		err = c.checkDryRunFlags()
	}
	return input, err
}

func namesFile(name string) bool {
	if info, err := os.Stat(name); name == "-" || (err == nil && !info.IsDir()) {
		return true
	}
	return !strings.Contains(name, "://") && slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(name)))
}
