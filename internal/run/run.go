// Package run keeps pipeline runs: their stages, leases and event log. It knows what stages a kind
// of run has, but not what they do.
//
// The tables are the truth. A River job only invites a worker to take the lease of a run, so a job
// that is lost or delivered twice does no harm.
package run

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
)

// Config tunes the Service.
type Config struct {
	// Lease is how long a worker may stay silent before its run goes to another. Too short, and a
	// busy machine loses work; too long, and a dead worker's run stands still for that long.
	Lease time.Duration
	// Workers is how many runs of each queue go at once.
	Workers map[Queue]int
	// OnStage, if set, hears of every stage that a worker of this process ends.
	OnStage func(pipelinerun.Kind, record.Stage)
}

// Service starts, leases, ends and streams runs.
type Service struct {
	db     *store.DB
	config Config
	feeds  feeds
}

// New returns a Service.
func New(db *store.DB, config Config) *Service {
	return &Service{db: db, config: config}
}

// Request describes a run to start.
type Request struct {
	Kind        pipelinerun.Kind
	DeveloperID string
	// SubmissionID and ParentID may be empty.
	SubmissionID string
	ParentID     string
	Argument     string
	// Warnings on the input open the run's log.
	Warnings []string
}

// For returns the Request for a run of a submission.
func For(kind pipelinerun.Kind, sub *ent.Submission) Request {
	return Request{Kind: kind, DeveloperID: sub.DeveloperID, SubmissionID: sub.ID}
}

// Start writes a run and enqueues it.
func (s *Service) Start(ctx context.Context, tx *store.Tx, req Request) (*ent.PipelineRun, error) {
	plan := plans[req.Kind]
	ahead, err := tx.PipelineRun.Query().Where(Unfinished(), pipelinerun.KindIn(plan.queue.kinds()...)).Count(ctx)
	if err != nil {
		return nil, fmt.Errorf("count queued runs: %w", err)
	}

	stages := make([]record.Stage, len(plan.stages))
	for i, name := range plan.stages {
		stages[i] = record.Stage{Name: name, Status: record.StageQueued}
	}
	create := tx.PipelineRun.Create().SetKind(req.Kind).SetDeveloperID(req.DeveloperID).SetArgument(req.Argument).SetStages(stages)
	if req.SubmissionID != "" {
		create.SetSubmissionID(req.SubmissionID)
	}
	if req.ParentID != "" {
		create.SetParentID(req.ParentID)
	}
	row, err := create.Save(ctx)
	if err != nil {
		return nil, fmt.Errorf("create a %s run: %w", req.Kind, err)
	}

	j := &Journal{Run: row, tx: tx, changed: true}
	for _, warning := range req.Warnings {
		j.Log("", "Warning: "+warning)
	}
	if position := ahead - s.config.Workers[plan.queue] + 1; position > 0 {
		j.Waiting(fmt.Sprintf("Waiting for a worker, at position %d in the %s queue.", position, plan.queue))
	}
	if err := s.enqueue(ctx, j, 0); err != nil {
		return nil, err
	}
	// With the context's request id, this line leads from a request to its run.
	slog.InfoContext(ctx, "queueing a run", "run", row.ID, "kind", row.Kind)
	return row, j.save(ctx)
}

// Cancel ends an unfinished run at once. Its worker can write nothing more, and is told to stop.
func (s *Service) Cancel(ctx context.Context, tx *store.Tx, id, why string) error {
	j, err := openJournal(ctx, tx, id)
	if err != nil {
		return err
	}
	if Finished(j.Run) {
		return fault.New(fault.InvalidState, "The run has already ended as %s.", j.Run.Status)
	}
	j.Finish(pipelinerun.StatusCANCELED, why)
	return j.save(ctx)
}
