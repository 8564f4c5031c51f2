//go:build cluster

package store_test

import (
	"context"
	"database/sql"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/clustertest"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func server(t *testing.T) string {
	url := os.Getenv(storetest.PostgresVariable)
	require.NotEmpty(t, url, "run make test-cluster")
	return url
}

// twice opens one database as two processes would.
func twice(t *testing.T, cfg store.PostgresConfig) (a, b *store.DB) {
	return storetest.OpenPostgres(t, cfg), storetest.OpenPostgres(t, cfg)
}

func add(ctx context.Context, db *store.DB, uid string) error {
	return db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		tx.Notify("developers")
		_, err := create(ctx, tx, uid)
		return err
	})
}

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value, ok := <-from:
		require.True(t, ok, "the channel was closed")
		return value
	case <-time.After(time.Minute):
		require.FailNow(t, "nothing arrived")
		panic("unreachable")
	}
}

func TestReplicasMigrateTogetherAndRefuseANewerFormat(t *testing.T) {
	t.Parallel()
	cfg := store.PostgresConfig{URL: storetest.NewBlankPostgres(t, server(t))}
	var replicas errgroup.Group
	for range 3 {
		replicas.Go(func() error {
			db, err := store.OpenPostgres(t.Context(), cfg)
			if err != nil {
				return err
			}
			return db.Close()
		})
	}
	require.NoError(t, replicas.Wait())

	storetest.Write(t, storetest.OpenPostgres(t, cfg), func(ctx context.Context, tx *store.Tx) (sql.Result, error) {
		return tx.SQL.ExecContext(ctx, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, true)")
	})
	_, err := store.OpenPostgres(t.Context(), cfg)
	assert.ErrorContains(t, err, "format 999")
}

func TestStalledTransactionGivesWayAndCommitsNothing(t *testing.T) {
	t.Parallel()
	url := storetest.NewPostgres(t, server(t))
	stalled := storetest.OpenPostgres(t, store.PostgresConfig{URL: url, StallTimeout: 5 * time.Second})
	other := storetest.OpenPostgres(t, store.PostgresConfig{URL: url})
	err := stalled.Write(t.Context(), func(ctx context.Context, tx *store.Tx) error {
		if _, err := create(ctx, tx, "stalled"); err != nil {
			return err
		}
		return add(t.Context(), other, "other")
	})
	assert.True(t, fault.Is(err, fault.Unavailable), "got %v", err)
	assert.Equal(t, "other", stalled.Read.Developer.Query().OnlyX(t.Context()).UID)
	assert.NoError(t, add(t.Context(), stalled, "resumed"))
}

func TestSignalsCrossProcessesAndOutliveACrashOfTheServer(t *testing.T) {
	t.Parallel()
	postgres, err := clustertest.For(t).Postgres()
	require.NoError(t, err)
	a, b := twice(t, store.PostgresConfig{URL: postgres.URL})
	counts := store.Watch(t.Context(), b, "developers", func(ctx context.Context) ([]int, error) {
		count, err := b.Read.Developer.Query().Count(ctx)
		if err != nil {
			return nil, err
		}
		return []int{count}, nil
	})
	silent, stop := b.Listen("never notified")
	defer stop()
	assert.Equal(t, 0, receive(t, counts))
	require.NoError(t, add(t.Context(), a, "before"))
	assert.Equal(t, 1, receive(t, counts))
	assert.Empty(t, silent)

	postgres.Stop()
	_, readErr := a.Read.Developer.Query().Count(t.Context())
	for _, err := range []error{readErr, add(t.Context(), a, "during")} {
		require.True(t, fault.Is(err, fault.Unavailable), "got %v", err)
		assert.True(t, fault.As(err).Passing)
		assert.NotContains(t, fault.As(err).Error(), "127.0.0.1")
	}

	require.NoError(t, postgres.Start())
	receive(t, silent)
	require.NoError(t, add(t.Context(), b, "on a connection from before"))
	require.NoError(t, add(t.Context(), a, "after"))
	for count := 0; count != 3; {
		count = receive(t, counts)
	}
}

func TestProcessesMustAgreeWhileTheyRunTogether(t *testing.T) {
	t.Parallel()
	url := storetest.NewPostgres(t, server(t))
	with := func(key string) store.PostgresConfig {
		return store.PostgresConfig{URL: url, Shared: []store.Setting{{Name: "--runtime", Value: "none"}, {Name: "--secret-key", Value: key}}}
	}
	first, err := store.OpenPostgres(t.Context(), with("one"))
	require.NoError(t, err)
	_, err = store.OpenPostgres(t.Context(), with("two"))
	require.ErrorContains(t, err, "different --secret-key")
	require.NoError(t, first.Close())
	twice(t, with("two"))
}

func TestBadURLIsRefusedWithoutItsPassword(t *testing.T) {
	_, err := store.OpenPostgres(t.Context(), store.PostgresConfig{URL: "postgres://ada:hunter2%zz@127.0.0.1:port/db"})
	require.ErrorContains(t, err, "percent-encoded")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestCopyIsWholeOrNothing(t *testing.T) {
	t.Parallel()
	source, target := storetest.OpenSQLite(t), storetest.OpenPostgres(t, store.PostgresConfig{URL: storetest.NewPostgres(t, server(t))})
	ctx := viewer.System(t.Context())
	sub := storetest.Submission(storetest.Developer(t, source, "ada", viewer.Developer), t, source, "m_v1", submission.StatusDEPLOYED)
	logEvent := func(db *store.DB, number int) {
		storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) (*ent.RunEvent, error) {
			run := tx.PipelineRun.Create().SetKind("DEPLOY").SetDeveloperID(sub.DeveloperID).SetStages(nil).SaveX(ctx)
			return tx.RunEvent.Create().SetRunID(run.ID).SetNumber(number).SetKind("LOG").Save(ctx)
		})
	}
	logEvent(source, 1)
	want := storetest.Write(t, source, func(ctx context.Context, tx *store.Tx) (*ent.Submission, error) {
		return tx.Submission.UpdateOneID(sub.ID).SetPrivate(true).SetHubToken([]byte{0, 255}).SetWarnings([]string{"größer"}).SetThroughput(2).Save(ctx)
	})

	_, err := target.CopyFrom(ctx, source, func() error { return assert.AnError })
	require.ErrorIs(t, err, assert.AnError)
	counts, err := target.CopyFrom(ctx, source, func() error { return nil })
	require.NoError(t, err)
	assert.EqualValues(t, 1, counts["run_events"])
	got := target.Read.Submission.GetX(ctx, sub.ID)
	assert.Equal(t, []any{true, want.HubToken, want.Warnings, want.Throughput, want.CreatedAt}, []any{got.Private, got.HubToken, got.Warnings, got.Throughput, got.CreatedAt})
	logEvent(target, 2)

	_, err = target.CopyFrom(ctx, source, nil)
	assert.ErrorIs(t, err, store.ErrNotEmpty)
}
