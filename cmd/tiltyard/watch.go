package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

// Watch is on every command that may start a run.
type Watch struct {
	NoWait bool `help:"Return as soon as the run is queued."`
	Quiet  bool `short:"q" xor:"output" help:"Print the slug and nothing else."`
	JSON   bool `xor:"output" help:"Print the submission as JSON, and the progress on standard error."`
	Remote `embed:""`
}

// watch follows the run of a change, and prints where that has left the submission.
func (w *Watch) watch(ctx context.Context, change client.Change) error {
	var progress io.Writer = os.Stdout
	switch {
	case w.Quiet:
		progress = io.Discard
	case w.JSON:
		progress = os.Stderr
	}
	var failure error
	if change.Run != nil && change.Submission != nil {
		fmt.Fprintf(progress, "%s: run %s\n", terminal.Line(change.Submission.Slug), terminal.Line(change.Run.Id))
	}
	if change.Run != nil && !w.NoWait {
		run, err := w.follow(ctx, change.Run.Id, progress)
		if err != nil {
			return err
		}
		failure = run.Failure()
	}
	if change.Submission == nil {
		return failure
	}
	submission, err := w.submission(ctx, change.Submission.Slug)
	switch {
	case err != nil:
	case w.JSON:
		err = terminal.JSON(os.Stdout, submission)
	case w.Quiet:
		fmt.Println(terminal.Line(submission.Slug))
	default:
		terminal.Say(os.Stdout, "%s is %s.", submission.Slug, submission.Status)
	}
	return cmp.Or(failure, err)
}

func (r *Remote) follow(ctx context.Context, id string, progress io.Writer) (*client.Run, error) {
	view := terminal.NewRunView(progress)
	run, err := r.api.Follow(ctx, id, nil, view)
	view.Close()
	if ctx.Err() != nil {
		return nil, fmt.Errorf("the run goes on: `tiltyard logs -f %s` follows it, and `tiltyard cancel %[1]s` ends it", id)
	}
	return run, err
}
