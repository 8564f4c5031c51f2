package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/probe"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

// DryRunFlags are those of submit, resubmit and endpoint add.
type DryRunFlags struct {
	DryRun       bool   `help:"Check everything and show the prompt, but submit nothing."`
	Conversation string `placeholder:"FILE" help:"The conversation that --dry-run shows the prompt of."`
}

func (c *DryRunFlags) checkDryRunFlags() error {
	if c.Conversation != "" && !c.DryRun {
		return errors.New("--conversation is only for --dry-run")
	}
	return nil
}

func (c *DryRunFlags) dryRun(output *Watch, check func(*client.ConversationInput) (client.Checked, error)) error {
	var conversation *client.ConversationInput
	if c.Conversation != "" {
		read, _, err := readConversation(c.Conversation, probe.Options{})
		if err != nil {
			return err
		}
		conversation = read
	}
	checked, err := check(conversation)
	switch endpoint := checked.EndpointReport; {
	case err != nil || output.Quiet:
		return err
	case output.JSON && endpoint != nil:
		return terminal.JSON(os.Stdout, endpoint)
	case output.JSON:
		return terminal.JSON(os.Stdout, checked.Report)
	case endpoint != nil:
		return printEndpointReport(endpoint)
	default:
		return printReport(checked.Report)
	}
}

func visibility(private, unlisted bool) string {
	switch {
	case private:
		return "private"
	case unlisted:
		return "unlisted"
	default:
		return "public"
	}
}

func printEndpointReport(r *client.EndpointReport) error {
	table := terminal.NewTable(os.Stdout)
	table.Row("Name", r.DisplayName)
	table.Row("Model", r.Model)
	table.Row("Visibility", visibility(r.Private, r.Unlisted))
	settingRows(table, &r.GenerationParams, nil)
	for _, warning := range r.Warnings {
		table.Row("Warning", warning)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Printf("\nThe server would get these messages:\n\n    %s\n", terminal.Indented(r.ModelInput, 4))
	fmt.Println("\nNothing was sent or submitted.")
	return nil
}

func printReport(r *client.Report) error {
	size := func(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
	table := terminal.NewTable(os.Stdout)
	table.Row("Repo", r.ModelRepo+" at "+r.Revision)
	if r.Base != nil {
		table.Row("Merged into", r.Base.Repo+" at "+r.Base.Revision)
	}
	if r.GgufFile != nil {
		table.Row("File", *r.GgufFile)
	}
	table.Row("Model", fmt.Sprintf("%s, %s, as %s", r.ModelArchitecture, r.ModelSize, r.Quantization))
	table.Row("Needs", fmt.Sprintf("%s to download, %s stored, about %s of memory", size(r.DownloadBytes), size(r.ArtifactBytes), size(r.MemoryBytes)))
	table.Row("Visibility", visibility(r.Private, r.Unlisted))
	table.Row("Reward model", rewardText(r.RewardModel, r.LearnedReward, r.RewardDirection, r.RewardLabel))
	settingRows(table, &r.GenerationParams, &r.Formatter)
	if cut := r.Cut; cut != (client.ReportCutPromptCut{}) {
		table.Row("Left out", fmt.Sprintf("%d messages, and characters: %d of the memory, %d of the example, %d of a message",
			cut.Messages, cut.MemoryCharacters, cut.PromptCharacters, cut.MessageCharacters))
	}
	for _, warning := range r.Warnings {
		table.Row("Warning", warning)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Printf("\nThe model would read these %d tokens:\n\n    %s\n", r.InputTokens, terminal.Indented(r.ModelInput, 4))
	if r.RewardInput != nil {
		fmt.Printf("\nThe reward model would read:\n\n    %s\n", terminal.Indented(*r.RewardInput, 4))
	}
	fmt.Println("\nNothing was submitted.")
	return nil
}
