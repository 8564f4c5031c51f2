// Package jobs holds the River workers: the pipelines, their stages and the periodic sweeps.
package jobs

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"

	"github.com/tiltyard/tiltyard/internal/arena"
	"github.com/tiltyard/tiltyard/internal/arena/compare"
	"github.com/tiltyard/tiltyard/internal/arena/logs"
	"github.com/tiltyard/tiltyard/internal/arena/training"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/fleet/upload"
	"github.com/tiltyard/tiltyard/internal/recovery"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/webhook"
)

// Workers carries out runs and sweeps.
type Workers struct {
	DB          *store.DB
	Runs        *run.Service
	Fleet       *fleet.Service
	Uploads     *upload.Service
	Chat        *chat.Service
	Submissions *submission.Service
	Arena       *arena.Service
	Logs        *logs.Service
	Comparisons *compare.Service
	Training    *training.Service
	Webhooks    *webhook.Service

	Measurements Measurements
	// Queues is how many runs of each queue go at once.
	Queues map[run.Queue]int
	// SweepInterval is the pause between sweeps. It adds to every grace period and to the time that
	// a dead worker's run stands still.
	SweepInterval time.Duration
	// OnStart, if set, is called once the job queue has started.
	OnStart func()
}

const (
	// stopTimeout is how long stages get to hand their runs back when the server stops.
	stopTimeout = 10 * time.Second
	// startRetryPause is the time between two attempts to start the job queue.
	startRetryPause = time.Second
)

// Run works until the context ends. Runs that are under way then go back to their queues. A job queue
// that does not start, because the database is slow or away, is started again until it does.
func (w *Workers) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		client, err := w.newQueueClient()
		if err != nil {
			return fmt.Errorf("set up the job queue: %w", err)
		}
		scheduleSweeps(ctx, client, w.sweeps())
		err = client.Start(context.WithoutCancel(ctx))
		if err == nil {
			return w.work(ctx, client)
		}
		slog.WarnContext(ctx, "the job queue did not start, and will be tried again", "error", err)
		select {
		case <-time.After(startRetryPause):
		case <-ctx.Done():
		}
	}
	return nil
}

func (w *Workers) newQueueClient() (*river.Client[*sql.Tx], error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(w.workRun))
	river.AddWorker(workers, river.WorkFunc(w.workSweep))
	river.AddWorker(workers, river.WorkFunc(w.workDelivery))
	queues := map[string]river.QueueConfig{sweepQueue: {MaxWorkers: 3}, webhook.Queue: {MaxWorkers: deliveriesAtOnce}}
	for queue, n := range w.Queues {
		queues[string(queue)] = river.QueueConfig{MaxWorkers: n}
	}

	return river.NewClient(w.DB.Queue, &river.Config{
		Workers: workers, Queues: queues,
		// A run has a lease of its own in place of a timeout.
		JobTimeout:    -1,
		FetchCooldown: 10 * time.Millisecond, FetchPollInterval: 500 * time.Millisecond,
		CompletedJobRetentionPeriod: time.Minute,
		Logger:                      slog.New(warningsOnly{slog.Default().Handler()}),
	})
}

func (w *Workers) work(ctx context.Context, client *river.Client[*sql.Tx]) error {
	if w.OnStart != nil {
		w.OnStart()
	}
	recovery.Loop(ctx, "rescue runs", func() { w.rescueRuns(ctx) })

	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	err := client.StopAndCancel(stopping)
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("a stage did not stop in time: its run goes on at the next start")
	}
	if err != nil {
		return fmt.Errorf("stop the job queue: %w", err)
	}
	return nil
}

// warningsOnly keeps River's chatter out of the log.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
