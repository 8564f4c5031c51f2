package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/tiltyard/tiltyard/internal/logging"
	"github.com/tiltyard/tiltyard/internal/periodic"
)

const sweepQueue = "sweep"

// A sweep is upkeep that one process of an installation does, at start and then at intervals.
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

func (w *Workers) periodicJobs() []*river.PeriodicJob {
	var jobs []*river.PeriodicJob
	for name, s := range w.sweeps() {
		opts := &river.InsertOpts{Queue: sweepQueue, MaxAttempts: 1, UniqueOpts: river.UniqueOpts{
			// A slow sweep gets no twin. The period lets the next one pass a job that a dead worker left as running.
			ByArgs: true, ByPeriod: time.Minute,
			ByState: []rivertype.JobState{
				rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRunning, rivertype.JobStateScheduled,
			},
		}}
		jobs = append(jobs, river.NewPeriodicJob(river.PeriodicInterval(s.every),
			func() (river.JobArgs, *river.InsertOpts) { return sweepArgs{name}, opts },
			&river.PeriodicJobOpts{RunOnStart: true}))
	}
	return jobs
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
