package run

import (
	"context"
	"fmt"
	"time"

	"github.com/riverqueue/river"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Args are the arguments of a run's job.
type Args struct {
	RunID string `json:"run"`
	// Fence is the run's fencing number when the job was enqueued.
	Fence int `json:"fence"`
}

// Kind implements river.JobArgs.
func (Args) Kind() string { return "run" }

// leasesToStart is how many lease lengths a job may stay untaken before the sweep sends a second.
const leasesToStart = 4

// enqueue frees the run for whichever worker takes its next job.
func (s *Service) enqueue(ctx context.Context, j *Journal, delay time.Duration) error {
	opts := &river.InsertOpts{Queue: string(plans[j.Run.Kind].queue), Priority: priority(j.Run.Kind), MaxAttempts: 1}
	if delay > 0 {
		opts.ScheduledAt = time.Now().Add(delay)
	}
	if j.Run.Leased {
		j.Run.Leased = false
		j.Run.Fence++
	}
	j.Run.DueAt = new(time.Now().Add(delay + leasesToStart*s.config.Lease))
	if err := j.tx.Enqueue(ctx, Args{RunID: j.Run.ID, Fence: j.Run.Fence}, opts); err != nil {
		return fmt.Errorf("enqueue the run: %w", err)
	}
	return nil
}

// Sweep enqueues the runs whose worker has gone silent or whose job is overdue.
func (s *Service) Sweep(ctx context.Context) error {
	overdue := pipelinerun.DueAtLT(time.Now())
	found, err := s.db.Read.PipelineRun.Query().Where(overdue).Exist(viewer.System(ctx))
	if err != nil {
		return fmt.Errorf("find overdue runs: %w", err)
	}
	if !found {
		return nil
	}
	return s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return s.rescue(ctx, tx, tx.PipelineRun.Query().Where(overdue))
	})
}

// Recover voids every lease and enqueues every unfinished run. Only a server that has the database
// to itself may call it, before its workers start.
func (s *Service) Recover(ctx context.Context) error {
	return s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := tx.EmptyQueue(ctx); err != nil {
			return fmt.Errorf("empty the job queue: %w", err)
		}
		return s.rescue(ctx, tx, tx.PipelineRun.Query().Where(Unfinished()))
	})
}

func (s *Service) rescue(ctx context.Context, tx *store.Tx, query *ent.PipelineRunQuery) error {
	rows, err := query.Order(pipelinerun.ByID()).All(ctx)
	if err != nil {
		return fmt.Errorf("read the runs to rescue: %w", err)
	}
	for _, row := range rows {
		j := &Journal{Run: row, tx: tx}
		if row.Leased {
			row.Crashes++
			j.Log("", "The worker stopped without a word. The run goes on from its unfinished stage.")
		}
		if err := s.enqueue(ctx, j, 0); err != nil {
			return err
		}
		if err := j.save(ctx); err != nil {
			return err
		}
	}
	return nil
}
