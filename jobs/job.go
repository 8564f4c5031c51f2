package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/recovery"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/usage"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// maxCrashes keeps a run that kills its process from doing so for ever.
const maxCrashes = 5

// A job is one worker's turn at a run. One goroutine goes through its steps. A step's own goroutines may
// write, log and report progress at the same time, since the lease orders those.
type job struct {
	*Workers
	lease *run.Lease
	run   *ent.PipelineRun
	// sub is read anew before each step. It is nil for a run without a submission.
	sub *ent.Submission
	// step is the one under way.
	step step
	log  *slog.Logger
}

func (w *Workers) workRun(ctx context.Context, invitation *river.Job[run.Args]) error {
	ctx = viewer.System(ctx)
	lease, err := w.Runs.Claim(ctx, invitation.Args)
	if errors.Is(err, run.ErrLost) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("claim run %s: %w", invitation.Args.RunID, err)
	}
	j := &job{Workers: w, lease: lease, run: lease.Run, log: slog.With("run", lease.Run.ID, "kind", lease.Run.Kind)}

	held, stop := lease.Keep(usage.ChargeTo(ctx, lease.Run.DeveloperID))
	working := hub.WithWaiting(held, func(reason string, _ time.Duration) { j.waiting(held, reason) })
	err = recovery.Call(func() error { return j.carryOut(working) })
	if held.Err() != nil && err != nil {
		// The step's own error only echoes the lost lease or the server's stop.
		err = context.Canceled
		if errors.Is(context.Cause(held), run.ErrLost) {
			err = run.ErrLost
		}
	}
	stop()
	if err == nil {
		return nil
	}

	ctx = context.WithoutCancel(ctx)
	if err := j.settle(ctx, err); err != nil && !errors.Is(err, run.ErrLost) {
		return fmt.Errorf("settle run %s: %w", j.run.ID, err)
	}
	return w.Fleet.StopUnused(ctx)
}

func (j *job) carryOut(ctx context.Context) error {
	for left := j.run.Stages; len(left) > 0; left = left[len(j.step.stages):] {
		j.step = stepAt(left[0].Name)
		if left[0].Done() {
			continue
		}
		if j.run.Crashes >= maxCrashes {
			return fault.New(fault.Internal, "The server stopped %d times in this stage.", j.run.Crashes).
				WithHint("The model may need more memory than the machine has. Tell the operator, then retry the run.")
		}
		if err := j.runStep(ctx, len(left) == len(j.step.stages)); err != nil {
			return err
		}
		j.run.Crashes = 0
	}
	return nil
}

// runStep carries out the present step. The last one also ends the run, in the same transaction.
func (j *job) runStep(ctx context.Context, last bool) error {
	if err := j.reload(ctx); err != nil {
		return err
	}
	status, r, err := j.attempt(ctx)
	if err != nil {
		return err
	}
	return j.lease.Write(ctx, func(ctx context.Context, tx *store.Tx, journal *run.Journal) error {
		for i, name := range j.step.stages {
			journal.FinishStage(name, status, r.messages[min(i, len(r.messages)-1)])
		}
		if last {
			journal.Finish(pipelinerun.StatusSUCCEEDED, "")
		}
		if r.commit == nil {
			return nil
		}
		return r.commit(ctx, tx)
	})
}

func (j *job) attempt(ctx context.Context) (record.StageStatus, result, error) {
	if j.step.prepare != nil {
		if skip, err := j.step.prepare(ctx, j); err != nil || skip != "" {
			return record.StageSkipped, result{messages: says(skip)}, err
		}
	}
	err := j.note(ctx, func(journal *run.Journal) {
		for _, name := range j.step.stages {
			journal.StartStage(name)
		}
	})
	if err != nil {
		return "", result{}, err
	}
	r, err := j.step.do(ctx, j)
	return record.StageSucceeded, r, err
}

func (j *job) reload(ctx context.Context) error {
	if j.run.SubmissionID == "" {
		return nil
	}
	sub, err := j.DB.Read.Submission.Get(ctx, j.run.SubmissionID)
	if err != nil {
		return fmt.Errorf("read the run's submission: %w", err)
	}
	j.sub = sub
	return nil
}

// write runs a transaction, unless the run has been canceled or has gone to another worker.
func (j *job) write(ctx context.Context, fn func(context.Context, *store.Tx) error) error {
	return j.lease.Write(ctx, func(ctx context.Context, tx *store.Tx, _ *run.Journal) error { return fn(ctx, tx) })
}

func (j *job) note(ctx context.Context, fn func(*run.Journal)) error {
	return j.lease.Write(ctx, func(_ context.Context, _ *store.Tx, journal *run.Journal) error {
		fn(journal)
		return nil
	})
}

// say adds a line to the run's log. If it cannot, the step's next write fails too.
func (j *job) say(ctx context.Context, format string, args ...any) {
	_ = j.note(ctx, func(journal *run.Journal) { journal.Log(j.step.stages[0], fmt.Sprintf(format, args...)) })
}

func (j *job) waiting(ctx context.Context, reason string) {
	_ = j.note(ctx, func(journal *run.Journal) { journal.Waiting(reason) })
}

// progress returns a function that reports the present stage's count of a unit.
func (j *job) progress(unit string) func(done, total int) {
	return func(done, total int) { j.lease.Progress(j.step.stages[0], int64(done), int64(total), unit) }
}
