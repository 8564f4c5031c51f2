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
	"github.com/tiltyard/tiltyard/internal/model/hub"
)

type submitCmd struct {
	Model           string `arg:"" optional:"" help:"owner/name, the address of the repo's page, a ./folder or GGUF file to send, or a file of settings."`
	DryRunFlags     `embed:""`
	SubmissionFlags `embed:""`
	Watch           `embed:""`
}

func (c *submitCmd) Run(ctx context.Context) error {
	input, err := c.input()
	if err != nil {
		return err
	}
	fields := modelFields{&input.ModelRepo, &input.Revision, &input.Subfolder, &input.GgufFile, input.Quantization}
	// Only the command line can name a path: a file of settings may come from someone else.
	return c.submit(ctx, &c.DryRunFlags, fields, isLocal(c.Model), submitter{
		check: func(conversation *client.ConversationInput) (client.Checked, error) {
			response, err := client.CheckSubmission(ctx, c.api, input, conversation)
			return response.SubmissionCheck, err
		},
		create: func() (client.Change, error) {
			response, err := client.Submit(ctx, c.api, input)
			return response.SubmissionCreate, err
		},
	})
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
	if hub.IsGGUF(name) || filepath.Ext(name) == ".safetensors" {
		return false
	}
	if info, err := os.Stat(name); name == "-" || (err == nil && !info.IsDir()) {
		return true
	}
	return !strings.Contains(name, "://") && slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(name)))
}
