package jobs

import (
	"context"
	"database/sql"
	"log/slog"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
)

// sweeping is a job queue with two sweeps: "quick" ends at once, and "slow" when the test does.
type sweeping struct {
	t       *testing.T
	db      *store.DB
	client  *river.Client[*sql.Tx]
	started map[string]chan struct{}
}

func newSweeping(t *testing.T, db *store.DB) *sweeping {
	s := &sweeping{t: t, db: db, started: map[string]chan struct{}{"quick": make(chan struct{}), "slow": make(chan struct{})}}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[sweepArgs]) error {
		select {
		case s.started[job.Args.Name] <- struct{}{}:
		case <-ctx.Done():
		}
		if job.Args.Name == "slow" {
			<-ctx.Done()
		}
		return nil
	}))
	var err error
	s.client, err = river.NewClient(db.Queue, &river.Config{
		Workers: workers, Queues: map[string]river.QueueConfig{sweepQueue: {MaxWorkers: 3}}, JobTimeout: -1,
		FetchCooldown: 10 * time.Millisecond, FetchPollInterval: 20 * time.Millisecond, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	return s
}

func (s *sweeping) start() {
	scheduleSweeps(s.t.Context(), s.client, map[string]sweep{"quick": {every: 20 * time.Millisecond}, "slow": {every: 20 * time.Millisecond}})
	require.NoError(s.t, s.client.Start(context.WithoutCancel(s.t.Context())))
	s.t.Cleanup(func() { assert.NoError(s.t, s.client.StopAndCancel(context.Background())) })
}

func (s *sweeping) await(name string, times int) {
	for range times {
		select {
		case <-s.started[name]:
		case <-time.After(sweepTwinAfter):
			s.t.Fatalf("the %s sweep did not start", name)
		}
	}
}

func (s *sweeping) exec(ctx context.Context, tx *store.Tx, statement string) {
	_, err := tx.SQL.ExecContext(ctx, statement)
	require.NoError(s.t, err)
}

func TestASlowSweepGetsNoTwinUntilItsWorkerMayBeDead(t *testing.T) {
	t.Parallel()
	s := newSweeping(t, storetest.Open(t))
	s.start()
	s.await("slow", 1)
	s.await("quick", 3)
	slow, err := s.client.JobList(t.Context(), river.NewJobListParams().Where("args->>'name' = 'slow'"))
	require.NoError(t, err)
	assert.Len(t, slow.Jobs, 1)

	require.NoError(t, s.db.Write(t.Context(), func(ctx context.Context, tx *store.Tx) error {
		s.exec(ctx, tx, "UPDATE river_job SET created_at = '2020-01-01 00:00:00' WHERE args->>'name' = 'slow'")
		return nil
	}))
	s.await("slow", 1)
}

// A round that waits for no job's row cannot be part of a deadlock.
func TestARoundOfSweepsWaitsForNoLockedJob(t *testing.T) {
	t.Parallel()
	db := storetest.Open(t)
	if !db.Shared() {
		t.Skip("SQLite locks no rows")
	}
	s := newSweeping(t, db)
	s.start()
	s.await("slow", 1)
	require.NoError(t, db.WriteRows(t.Context(), func(ctx context.Context, tx *store.Tx) error {
		s.exec(ctx, tx, "SELECT FROM river_job WHERE args->>'name' = 'slow' FOR UPDATE")
		s.await("quick", 3)
		return nil
	}))
}
