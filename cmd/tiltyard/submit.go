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

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/settings"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type submitCmd struct {
	Model           string `arg:"" optional:"" help:"owner/name, the address of the repo's page, or a file of settings."`
	DryRun          bool   `help:"Check everything and show the prompt, but submit nothing."`
	Conversation    string `placeholder:"FILE" help:"The conversation that --dry-run shows the prompt of."`
	SubmissionFlags `embed:""`
	Watch           `embed:""`
}

func (c *submitCmd) Run(ctx context.Context) error {
	input, err := c.input()
	if err != nil {
		return err
	}
	if c.DryRun {
		return c.dryRun(ctx, input)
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
	switch input.ModelRepo = cmp.Or(c.Model, input.ModelRepo); {
	case input.ModelRepo == "" && c.File != "":
		err = fmt.Errorf("%s names no model: add modelRepo to it, or run `tiltyard submit OWNER/NAME -f %[1]s`", c.File)
	case input.ModelRepo == "":
		err = errors.New("name a repo, as in `tiltyard submit distilbert/distilgpt2`, or a file of settings")
	case c.Conversation != "" && !c.DryRun:
		err = errors.New("--conversation is only for --dry-run")
	}
	return input, err
}

func namesFile(name string) bool {
	if info, err := os.Stat(name); name == "-" || (err == nil && !info.IsDir()) {
		return true
	}
	return !strings.Contains(name, "://") && slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(name)))
}

func (c *submitCmd) dryRun(ctx context.Context, input client.SubmissionInput) error {
	var conversation *client.ConversationInput
	if c.Conversation != "" {
		conversation = &client.ConversationInput{}
		if err := settings.ReadInto(c.Conversation, conversation); err != nil {
			return err
		}
	}
	response, err := client.CheckSubmission(ctx, c.api, input, conversation)
	if err != nil || c.Quiet {
		return err
	}
	r := response.SubmissionCheck.Report
	if c.JSON {
		return terminal.JSON(os.Stdout, r)
	}
	size := func(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
	table := terminal.NewTable(os.Stdout)
	table.Row("Repo", r.ModelRepo+" at "+r.Revision)
	table.Row("Model", fmt.Sprintf("%s, %s, as %s", r.ModelArchitecture, r.ModelSize, r.Quantization))
	table.Row("Needs", fmt.Sprintf("%s to download, %s stored, about %s of memory", size(r.DownloadBytes), size(r.ArtifactBytes), size(r.MemoryBytes)))
	table.Row("Reward model", r.RewardModel)
	settingRows(table, &r.GenerationParams, &r.Formatter)
	if cut := r.Cut; cut != (client.ReportCutPromptCut{}) {
		table.Row("Left out", fmt.Sprintf("%d messages, and characters: %d of the memory, %d of the example, %d of a message",
			cut.Messages, cut.MemoryCharacters, cut.PromptCharacters, cut.MessageCharacters))
	}
	for _, warning := range r.Warnings {
		table.Row("Warning", warning)
	}
	err = table.Flush()
	fmt.Printf("\nThe model would read these %d tokens:\n\n    %s\n\nNothing was submitted.\n", r.InputTokens, terminal.Indented(r.ModelInput, 4))
	return err
}
