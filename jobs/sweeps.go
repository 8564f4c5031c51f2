package jobs

import (
	"context"
	"database/sql"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/tiltyard/tiltyard/internal/logging"
	"github.com/tiltyard/tiltyard/internal/periodic"
)

const (
	sweepQueue = "sweep"
	// sweepTwinAfter is how long an unfinished sweep holds up the next, since a dead worker leaves its jobs as running.
	sweepTwinAfter = 30 * time.Second
)

// A sweep is upkeep that one process of an installation does, at start and then at intervals.
// A slow one may run beside its twin.
type sweep struct {
	every time.Duration
	do    func(context.Context) error
}

func (w *Workers) sweeps() map[string]sweep {
	return map[string]sweep{
		"submissions": {w.SweepInterval, w.Submissions.Sweep},
		"safety":      {w.SweepInterval, w.Submissions.SweepSafety},
		"fleet":       {w.SweepInterval, w.Fleet.Sweep},
		"services":    {10 * w.SweepInterval, w.Fleet.ReconcileCluster},
		"arena":       {w.SweepInterval, w.Arena.Sweep},
		"experiments": {w.SweepInterval, w.Comparisons.SweepExperiments},
		"refit":       {w.SweepInterval, w.Arena.Boards.RefitIfDue},
		"battles":     {10 * w.SweepInterval, w.Arena.DeleteExpired},
		"imports":     {10 * w.SweepInterval, w.Logs.DeleteAbandoned},
		"training":    {w.SweepInterval, w.Training.Sweep},
		"stray-files": {time.Hour, w.Fleet.DeleteStrayFiles},
		"uploads":     {10 * w.SweepInterval, w.Uploads.Sweep},
		"webhooks":    {10 * w.SweepInterval, w.Webhooks.Sweep},
		"stray-parts": {time.Hour, w.Uploads.DeleteStrayParts},
	}
}

type sweepArgs struct {
	Name string `json:"name"`
}

func (sweepArgs) Kind() string { return "sweep" }

// scheduleSweeps has River's leader queue each sweep at its interval, unless the last one is unfinished.
//
// They are not unique jobs. River inserts a round in one statement, which would lock the unfinished twins in
// another order than the statement that completes them, and PostgreSQL would end one of the two as a deadlock.
func scheduleSweeps(ctx context.Context, client *river.Client[*sql.Tx], sweeps map[string]sweep) {
	for name, s := range sweeps {
		next := func() (river.JobArgs, *river.InsertOpts) {
			unfinished, err := isUnfinished(ctx, client, name)
			if err != nil && ctx.Err() == nil {
				slog.WarnContext(ctx, "looking for an unfinished sweep failed", "sweep", name, "error", err)
			}
			if unfinished {
				return nil, nil
			}
			return sweepArgs{name}, &river.InsertOpts{Queue: sweepQueue, MaxAttempts: 1}
		}
		client.PeriodicJobs().Add(river.NewPeriodicJob(river.PeriodicInterval(s.every), next, &river.PeriodicJobOpts{RunOnStart: true}))
	}
}

// isUnfinished reports whether a sweep of that name was queued within sweepTwinAfter, and is waiting or running.
func isUnfinished(ctx context.Context, client *river.Client[*sql.Tx], name string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, sweepTwinAfter)
	defer cancel()
	newest, err := client.JobList(ctx, river.NewJobListParams().Queues(sweepQueue).
		States(rivertype.JobStateAvailable, rivertype.JobStateRunning).
		Where("args->>'name' = @name", river.NamedArgs{"name": name}).
		OrderBy(river.JobListOrderByID, river.SortOrderDesc).First(1))
	if err != nil {
		return false, err
	}
	return len(newest.Jobs) > 0 && time.Since(newest.Jobs[0].CreatedAt) < sweepTwinAfter, nil
}

func (w *Workers) workSweep(ctx context.Context, job *river.Job[sweepArgs]) error {
	// A replica of another release may know other sweeps.
	if s, known := w.sweeps()[job.Args.Name]; known {
		logging.Failure(ctx, "a sweep failed", s.do(ctx), "sweep", job.Args.Name)
	}
	return nil
}

// rescueRuns looks for lapsed leases until the context ends. Every worker does, since the one that
// has died may have been River's leader.
func (w *Workers) rescueRuns(ctx context.Context) {
	periodic.Run(ctx, w.SweepInterval, func() { logging.Failure(ctx, "looking for abandoned runs failed", w.Runs.Sweep(ctx)) })
}
