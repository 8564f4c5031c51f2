package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

// ServerPairFlags steer a training on a server.
type ServerPairFlags struct {
	Signals    []client.PairSignal `xor:"signals" placeholder:"SIGNAL" group:"With --name" help:"Of the server's pairs, only those from these of retry, like, edit, vote and comparison."`
	FileOnly   bool                `xor:"signals" group:"With --name" help:"None of the server's pairs."`
	Submission string              `placeholder:"SLUG" group:"With --name" help:"Of the server's pairs, only those with a reply of this submission."`
	Since      time.Time           `format:"2006-01-02" placeholder:"DAY" group:"With --name" help:"Of the server's pairs, only those from this UTC day on, such as 2026-01-31."`
	NoWait     bool                `group:"With --name" help:"Return as soon as the run is queued."`
}

func (f ServerPairFlags) given() bool {
	return f.Signals != nil || f.FileOnly || f.Submission != "" || !f.Since.IsZero() || f.NoWait
}

func (c *rewardTrainCmd) trainOnServer(ctx context.Context) error {
	input, err := c.serverInput(ctx)
	if err != nil {
		return err
	}
	response, err := client.TrainReward(ctx, c.api, input)
	if err != nil {
		return err
	}
	started, progress := response.RewardTrain, os.Stdout
	if c.JSON {
		progress = os.Stderr
	}
	terminal.Say(progress, "%s: run %s", started.Reward.Slug, started.Run.Id)
	var failure error
	if !c.NoWait {
		run, err := c.follow(ctx, started.Run.Id, progress)
		if err != nil {
			return err
		}
		failure = run.Failure()
	}
	reward, err := c.reward(ctx, started.Reward.Slug)
	if err == nil {
		err = c.print(reward, func() error { return printRewardFigures(reward) })
	}
	if err == nil && reward.Status == client.RewardStatusReady {
		terminal.Say(progress, "To rank with it: tiltyard resubmit SLUG --reward-repo %s", reward.Slug)
	}
	return cmp.Or(failure, err)
}

// serverInput uploads the file, if there is one.
func (c *rewardTrainCmd) serverInput(ctx context.Context) (client.RewardTrainInput, error) {
	input := client.RewardTrainInput{
		Name: c.Name, Signals: c.Signals, Submission: optional(c.Submission), Since: optional(c.Since),
		Backbone: optional(c.Backbone), Layers: optional(c.Layers), Baseline: optional(c.Baseline),
	}
	switch {
	case c.Cache != "" || c.Threads != 0:
		return input, errors.New("--cache and --threads are for a training here, with -o")
	case c.FileOnly && c.Pairs == "":
		return input, errors.New("--file-only needs a file of pairs")
	case c.FileOnly:
		input.Signals = []client.PairSignal{}
	case c.Pairs == "":
		return input, nil
	}
	file, err := readWith(c.Pairs, func(r io.Reader) (*client.PairFile, error) { return c.api.UploadPairs(ctx, io.NopCloser(r)) })
	if err != nil {
		return input, err
	}
	for _, warning := range file.Warnings {
		tell("warning: " + warning)
	}
	input.PairsFile = &file.ID
	return input, nil
}

func (r *Remote) reward(ctx context.Context, slug string) (*client.Reward, error) {
	response, err := client.GetReward(ctx, r.api, slug)
	if err != nil {
		return nil, err
	}
	if response.Reward == nil {
		return nil, fmt.Errorf("you have no reward %.60q: `tiltyard reward list` has the slugs", slug)
	}
	return response.Reward, nil
}

// printRewardFigures prints nothing for a reward that has not been measured.
func printRewardFigures(r *client.Reward) error {
	if r.Accuracy == nil {
		return nil
	}
	var baselines []preference.Baseline
	for _, b := range r.Baselines {
		if b.Name == preference.PresentReward {
			b.Name += ", " + terminal.Or(r.PresentReward, "")
		}
		baselines = append(baselines, preference.Baseline{Name: b.Name, Accuracy: preference.Accuracy(b.Accuracy)})
	}
	fmt.Println()
	return printAccuracies(preference.Accuracy(*r.Accuracy), baselines, r.Notes)
}

type rewardListCmd struct {
	Name     string `arg:"" optional:"" help:"Only the versions of this name."`
	Limit    uint   `default:"50" help:"The most rows, or 0 for all."`
	JSONFlag `embed:""`
	Remote   `embed:""`
}

func (c *rewardListCmd) Run(ctx context.Context) error {
	rows, more, err := collect(c.Limit, func(after *string) (rows []client.Reward, next *string, err error) {
		page, err := client.ListRewards(ctx, c.api, after, optional(c.Name))
		for _, edge := range page.Rewards.Edges {
			rows = append(rows, edge.Node)
		}
		return rows, nextPage(&page.Rewards.PageInfo), err
	})
	if err != nil {
		return err
	}
	defer noteMore(more)
	return c.print(rows, func() error {
		table := terminal.NewTable(os.Stdout, "Slug", "Status", "Pairs", "Accuracy", "Trained", "Developer")
		for _, r := range rows {
			accuracy := "-"
			if r.Accuracy != nil {
				accuracy = preference.Percent(preference.Accuracy(*r.Accuracy))
			}
			table.Row(r.Slug, r.Status, r.NumPairs, accuracy, moment(r.CreatedAt), r.Developer.Uid)
		}
		return table.Flush()
	})
}

type rewardShowCmd struct {
	Slug     string `arg:"" help:"A reward's slug, or a name for its newest version that is ready."`
	Output   string `short:"o" placeholder:"FILE" help:"Also write its file, which reward test reads."`
	JSONFlag `embed:""`
	Remote   `embed:""`
}

func (c *rewardShowCmd) Run(ctx context.Context) error {
	reward, err := c.reward(ctx, c.Slug)
	if err != nil {
		return err
	}
	if c.Output != "" {
		if err := c.save(ctx, reward); err != nil {
			return err
		}
	}
	return c.print(reward, func() error { return printReward(reward) })
}

func (c *rewardShowCmd) save(ctx context.Context, reward *client.Reward) error {
	response, err := client.GetRewardFile(ctx, c.api, reward.Slug)
	if err != nil {
		return err
	}
	if response.Reward == nil || response.Reward.File == nil {
		return fmt.Errorf("%s is %s, and has no file", reward.Slug, reward.Status)
	}
	return writeWhole(c.Output, func(w io.Writer) error {
		_, err := io.WriteString(w, *response.Reward.File)
		return err
	})
}

func printReward(r *client.Reward) error {
	table := terminal.NewTable(os.Stdout)
	table.Row("Reward", fmt.Sprintf("%s of %s, %s", r.Slug, r.Developer.Uid, r.Status))
	table.Row("Trained", fmt.Sprintf("%s, in the run %s", moment(r.CreatedAt), r.Run.Id))
	if r.Summary != nil {
		table.Row("Result", *r.Summary)
		table.Row("Known voters", r.NumVoters)
	}
	listed(table, "Pairs", r.Sources, func(s client.RewardSourcesPairSource) string {
		return fmt.Sprintf("%d from %s", s.NumPairs, strings.ToLower(string(terminal.Or(s.Signal, "the file"))))
	})
	if b := r.Backbone; b != nil {
		table.Row("Reads", fmt.Sprintf("style and %s at %.12s", preference.Backbone{Repo: b.Repo, Layers: b.Layers}, b.Revision))
	} else if r.Status == client.RewardStatusReady {
		table.Row("Reads", "style only")
	}
	if r.NextTrainingAt != nil {
		table.Row("Schedule", scheduleText(r))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return printRewardFigures(r)
}

func scheduleText(r *client.Reward) string {
	every := time.Duration(*r.RetrainEveryHours * float64(time.Hour)).Round(time.Second)
	return fmt.Sprintf("every %s if there are new pairs, next at %s", every, moment(*r.NextTrainingAt))
}

type rewardScheduleCmd struct {
	Slug     string        `arg:"" help:"A reward's slug or name. Its request is repeated."`
	Every    time.Duration `xor:"when" required:"" placeholder:"DURATION" help:"The time between trainings, such as 24h."`
	Off      bool          `xor:"when" required:"" help:"End the schedule."`
	JSONFlag `embed:""`
	Remote   `embed:""`
}

func (c *rewardScheduleCmd) Run(ctx context.Context) error {
	var hours *float64
	if !c.Off {
		hours = new(c.Every.Hours())
	}
	response, err := client.ScheduleReward(ctx, c.api, c.Slug, hours)
	if err != nil {
		return err
	}
	reward := response.RewardSchedule.Reward
	return c.print(reward, func() error {
		if reward.NextTrainingAt == nil {
			terminal.Say(os.Stdout, "%s has no schedule.", reward.Name)
		} else {
			terminal.Say(os.Stdout, "%s is trained again %s.", reward.Name, scheduleText(reward))
		}
		return nil
	})
}

type rewardDeleteCmd struct {
	Slug   string `arg:"" help:"The version's slug."`
	Remote `embed:""`
}

func (c *rewardDeleteCmd) Run(ctx context.Context) error {
	if _, err := client.DeleteReward(ctx, c.api, c.Slug); err != nil {
		return err
	}
	terminal.Say(os.Stdout, "%s is deleted.", c.Slug)
	return nil
}
