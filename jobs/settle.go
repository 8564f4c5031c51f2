package jobs

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
)

const (
	lookAgainAfter = time.Second
	diskWait       = "Waiting for disk space."
)

// settle decides what becomes of a run whose step did not finish.
func (j *job) settle(ctx context.Context, err error) error {
	if reason, waits := errors.AsType[wait](err); waits {
		return j.lease.Release(ctx, lookAgainAfter, func(journal *run.Journal) { journal.Waiting(string(reason)) })
	}
	if errors.Is(err, run.ErrLost) {
		return err
	}
	f := j.explain(ctx, err)
	if f == nil {
		return j.lease.Release(ctx, 0, func(journal *run.Journal) { journal.Waiting("Waiting for a worker, since this one is stopping.") })
	}
	// Finishing a stage resets the count, so the lease's copy may be out of date.
	now, readErr := j.DB.Read.PipelineRun.Get(ctx, j.run.ID)
	if readErr != nil {
		return fmt.Errorf("read the run's retries: %w", readErr)
	}
	if delay, again := run.RetryDelay(f, now.Retries, j.step.maxRetries); again {
		return j.retry(ctx, f, delay)
	}

	stage := j.step.stages[0]
	if b, ok := errors.AsType[blamed](err); ok {
		stage = b.stage
	}
	return j.lease.Write(ctx, func(ctx context.Context, tx *store.Tx, journal *run.Journal) error {
		// A run that has been canceled meanwhile does not get this far.
		j.log.WarnContext(ctx, "a run failed", "stage", stage, "code", f.Code, "error", f)
		journal.Fail(stage, f)
		return submission.RunFailed(ctx, tx, j.run, stage, f)
	})
}

// explain turns an error into the one fault that the owner reads. It returns nil if the server is stopping.
func (j *job) explain(ctx context.Context, err error) *fault.Error {
	faults, internal := fault.Split(err)
	if len(faults) == 0 && errors.Is(err, context.Canceled) {
		return nil
	}
	if len(faults) == 0 {
		j.log.ErrorContext(ctx, "a stage met an internal error", "stages", j.step.stages, "error", internal)
		return fault.New(fault.Internal, "The server met an internal error.").WithHint("Give the operator the run's id, %s.", j.run.ID).Retry(0)
	}
	first := faults[0]
	if first.Cause != nil {
		j.log.WarnContext(ctx, "a stage met a fault", "stages", j.step.stages, "code", first.Code, "cause", first.Cause)
	}
	if len(faults) == 1 {
		return first
	}
	all := *first
	all.Message, all.Hint = first.Error(), ""
	for _, f := range faults[1:] {
		all.Message += "\n" + f.Error()
		all.Passing = all.Passing && f.Passing
	}
	return &all
}

func (j *job) retry(ctx context.Context, f *fault.Error, delay time.Duration) error {
	return j.lease.Release(ctx, delay, func(journal *run.Journal) {
		journal.Run.Retries++
		switch reason := journal.Run.WaitingFor; {
		case f.Code == fault.ArtifactCorrupt && j.run.Kind == pipelinerun.KindDEPLOY:
			journal.Reopen()
			journal.Waiting(f.Message + " It is built again.")
		case f.Code != fault.DiskFull:
			journal.Waiting(fmt.Sprintf("%s Trying again in %s.", f.Message, delay.Round(100*time.Millisecond)))
		case reason == nil || !strings.HasPrefix(*reason, diskWait):
			journal.Waiting(diskWait + " " + f.Error())
		}
	})
}
