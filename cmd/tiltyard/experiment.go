package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type experimentCmd struct {
	Start  experimentStartCmd  `cmd:"" default:"withargs" help:"Set challengers or variants against an incumbent, and watch until there is a winner."`
	Watch  experimentWatchCmd  `cmd:"" help:"Follow an experiment to its end, and judge it if you are its judge."`
	Show   experimentShowCmd   `cmd:"" help:"Print how an experiment stands."`
	List   experimentListCmd   `cmd:"" help:"List experiments and A/B tests, the newest first."`
	Cancel experimentCancelCmd `cmd:"" help:"End an experiment without a winner."`
}

// ExperimentOutput is on every command that prints an experiment.
type ExperimentOutput struct {
	JSONFlag `embed:""`
	Remote   `embed:""`
}

func (o *ExperimentOutput) show(e *client.Experiment) error {
	return o.print(e, func() error { return terminal.Experiment(os.Stdout, e) })
}

func (o *ExperimentOutput) progress() io.Writer {
	if o.JSON {
		return os.Stderr
	}
	return os.Stdout
}

// watch prints the experiment once it has ended, or once an owner who judges stops.
func (o *ExperimentOutput) watch(ctx context.Context, id string) error {
	e, err := o.followAndJudge(ctx, id)
	if ctx.Err() != nil {
		return fmt.Errorf("the experiment goes on: `tiltyard experiment watch %s` follows it, and `tiltyard experiment cancel %[1]s` ends it", id)
	}
	if err != nil {
		return err
	}
	if err := o.show(e); err != nil {
		return err
	}
	switch e.Status {
	case client.ABTestStatusFailed, client.ABTestStatusCanceled:
		return fmt.Errorf("the experiment ended as %s", e.Status)
	case client.ABTestStatusRunning:
		terminal.Say(o.progress(), "`tiltyard experiment watch %s` goes on with the rest.", id)
	}
	return nil
}

func (o *ExperimentOutput) followAndJudge(ctx context.Context, id string) (*client.Experiment, error) {
	view, input := terminal.NewExperimentView(o.progress()), terminal.NewInput(os.Stdin, os.Stderr)
	for {
		e, err := o.api.FollowExperiment(ctx, id, view)
		view.Clear()
		if err != nil || e.FinishedAt != nil {
			return e, err
		}
		match := e.NextMatch()
		fmt.Fprintf(o.progress(), "\nBattle %d. Ctrl-D stops here and keeps your votes.\n", e.NumBattles+1)
		terminal.Conversation(o.progress(), match.Conversation)
		terminal.Replies(o.progress(), match.ReplyA, match.ReplyB)
		outcome, err := input.Vote(ctx)
		if errors.Is(err, io.EOF) {
			return e, nil
		}
		if err != nil {
			return nil, err
		}
		if _, err := client.JudgeMatch(ctx, o.api, match.Id, outcome); err != nil {
			return nil, err
		}
	}
}

// NamedExperiment is the arguments of the commands that take one experiment.
type NamedExperiment struct {
	ID               string `arg:"" help:"The experiment's id, or that of an A/B test."`
	ExperimentOutput `embed:""`
}

type experimentWatchCmd struct {
	NamedExperiment `embed:""`
}

func (c *experimentWatchCmd) Run(ctx context.Context) error {
	// Watching waits for a server that has gone away, but should not wait for one that was never there.
	if _, err := c.api.Experiment(ctx, c.ID); err != nil {
		return err
	}
	return c.watch(ctx, c.ID)
}

type experimentShowCmd struct {
	NamedExperiment `embed:""`
}

func (c *experimentShowCmd) Run(ctx context.Context) error {
	e, err := c.api.Experiment(ctx, c.ID)
	if err != nil {
		return err
	}
	return c.show(e)
}

type experimentCancelCmd struct {
	NamedExperiment `embed:""`
}

func (c *experimentCancelCmd) Run(ctx context.Context) error {
	response, err := client.CancelExperiment(ctx, c.api, c.ID)
	if err != nil {
		return err
	}
	return c.show(response.ExperimentCancel.Experiment)
}

type experimentListCmd struct {
	Limit    uint `default:"50" help:"The most rows, or 0 for all."`
	JSONFlag `embed:""`
	Remote   `embed:""`
}

func (c *experimentListCmd) Run(ctx context.Context) error {
	all, more, err := collect(c.Limit, func(after *string) (experiments []client.ExperimentSummary, next *string, err error) {
		page, err := client.ListExperiments(ctx, c.api, after)
		for _, edge := range page.Experiments.Edges {
			experiments = append(experiments, edge.Node)
		}
		return experiments, nextPage(&page.Experiments.PageInfo), err
	})
	if err != nil {
		return err
	}
	defer noteMore(more)
	return c.print(all, func() error { return terminal.Experiments(os.Stdout, all) })
}
