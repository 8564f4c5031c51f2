// Package storetest gives tests a database and a few rows.
package storetest

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Open returns an empty database that lasts as long as the test: SQLite, unless PostgresVariable is set.
func Open(t testing.TB) *store.DB {
	t.Helper()
	if server := os.Getenv(PostgresVariable); server != "" {
		return OpenPostgres(t, store.PostgresConfig{URL: NewPostgres(t, server)})
	}
	return OpenSQLite(t)
}

// OpenForAllProcesses is Open with a DB for each of the processes that may share one: three on
// PostgreSQL, and one on SQLite.
func OpenForAllProcesses(t testing.TB) []*store.DB {
	t.Helper()
	server := os.Getenv(PostgresVariable)
	if server == "" {
		return []*store.DB{OpenSQLite(t)}
	}
	cfg := store.PostgresConfig{URL: NewPostgres(t, server)}
	return []*store.DB{OpenPostgres(t, cfg), OpenPostgres(t, cfg), OpenPostgres(t, cfg)}
}

// OpenSQLite is Open for a test that needs SQLite.
func OpenSQLite(t testing.TB) *store.DB {
	t.Helper()
	db, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "test.db"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// Write runs fn in a transaction that must commit.
func Write[T any](t testing.TB, db *store.DB, fn func(context.Context, *store.Tx) (T, error)) T {
	t.Helper()
	result, err := store.Transact(t.Context(), db, fn)
	require.NoError(t, err)
	return result
}

// Developer makes an account and returns a context in which it is the viewer.
func Developer(t testing.TB, db *store.DB, uid string, role viewer.Role) context.Context {
	t.Helper()
	d := Write(t, db, func(ctx context.Context, tx *store.Tx) (*ent.Developer, error) {
		return tx.Developer.Create().SetUID(uid).SetRole(role).Save(ctx)
	})
	return viewer.With(t.Context(), viewer.Viewer{DeveloperID: d.ID, UID: uid, Role: role})
}

// Submission makes a bare submission of the context's viewer.
func Submission(owner context.Context, t testing.TB, db *store.DB, slug string, status submission.Status) *ent.Submission {
	t.Helper()
	return Write(t, db, func(ctx context.Context, tx *store.Tx) (*ent.Submission, error) {
		return tx.Submission.Create().SetDeveloperID(viewer.From(owner).DeveloperID).SetSlug(slug).
			SetKind(submission.KindBASIC).SetStatus(status).
			SetModelName(slug).SetDisplayName(slug).SetModelGroup(slug).Save(ctx)
	})
}
