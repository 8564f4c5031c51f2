package main

import (
	"context"
	"os"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

// RunName is on the commands that take a run.
type RunName struct {
	Name string         `arg:"" name:"slug-or-run" help:"A run's id, or a submission for its newest run of --kind."`
	Kind client.RunKind `default:"deploy" help:"deploy, safety, profile, evaluate, build or teardown."`
}

type logsCmd struct {
	RunName `embed:""`
	Follow  bool   `short:"f" help:"Go on until the run ends, and fail if it does."`
	After   string `placeholder:"CURSOR" help:"Begin after this event of an earlier --json."`
	JSON    bool   `help:"Print every event as a line of JSON."`
	Remote  `embed:""`
}

func (c *logsCmd) Run(ctx context.Context) error {
	run, err := c.api.FindRun(ctx, c.Name, c.Kind)
	if err != nil {
		return err
	}
	var view client.Observer = terminal.NewLogView(os.Stdout)
	if c.JSON {
		view = jsonEvents{terminal.NewLogView(os.Stderr)}
	}
	if !c.Follow {
		return c.api.Replay(ctx, run.Id, optional(c.After), view.Event)
	}
	if run, err = c.api.Follow(ctx, run.Id, optional(c.After), view); err != nil {
		return err
	}
	return run.Failure()
}

// jsonEvents leaves only the notices to the view.
type jsonEvents struct{ client.Observer }

func (jsonEvents) Event(e client.Event) { _ = terminal.JSONLine(os.Stdout, e) }
