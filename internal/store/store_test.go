package store_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/developer"
	"github.com/tiltyard/tiltyard/internal/parallel"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func create(ctx context.Context, tx *store.Tx, uid string) (*ent.Developer, error) {
	return tx.Developer.Create().SetUID(uid).SetRole(viewer.Developer).Save(ctx)
}

func TestMigrationsMatchTheSchema(t *testing.T) {
	drift, err := storetest.Open(t).Drift(t.Context())
	require.NoError(t, err)
	assert.Empty(t, drift, "run make migration NAME=...")
}

func TestWriteCommitsOrLeavesNothing(t *testing.T) {
	db := storetest.Open(t)
	signal, stop := db.Listen("topic")
	defer stop()
	write := func(result error) error {
		return db.Write(t.Context(), func(ctx context.Context, tx *store.Tx) error {
			d, err := create(ctx, tx, "ada")
			require.NoError(t, err)
			require.NoError(t, d.Update().SetIsInternal(true).Exec(ctx))
			tx.Notify("topic")
			return result
		})
	}

	failure := errors.New("no")
	require.ErrorIs(t, write(failure), failure)
	assert.Zero(t, db.Read.Developer.Query().CountX(t.Context()))
	assert.Empty(t, signal)

	require.NoError(t, write(nil))
	assert.True(t, db.Read.Developer.Query().OnlyX(t.Context()).IsInternal)
	assert.Len(t, signal, 1)
}

func TestReadCannotWriteAndWriteCannotNest(t *testing.T) {
	db := storetest.Open(t)
	assert.Regexp(t, "read-?only", db.Read.Developer.Create().SetUID("ada").SetRole(viewer.Admin).Exec(t.Context()))
	assert.ErrorContains(t, db.Write(t.Context(), func(ctx context.Context, _ *store.Tx) error {
		return db.Write(ctx, nil)
	}), "inside a transaction")
}

// Within one process the single connection makes writers take turns, so only a second one tests the database's lock.
func TestWhatAWriterReadsNoOtherChanges(t *testing.T) {
	processes := storetest.OpenForAllProcesses(t)
	var inside, overlaps atomic.Int32
	_, err := parallel.Map(t.Context(), 64, func(ctx context.Context, i int) (*ent.Developer, error) {
		return store.Transact(ctx, processes[i%len(processes)], func(ctx context.Context, tx *store.Tx) (*ent.Developer, error) {
			if inside.Add(1) > 1 {
				overlaps.Add(1)
			}
			defer inside.Add(-1)
			// Two writers who count the same would make the same uid, which must be unique.
			return create(ctx, tx, fmt.Sprint("dev", tx.Developer.Query().CountX(ctx)))
		})
	})
	assert.Zero(t, overlaps.Load())
	require.NoError(t, err)
	assert.Equal(t, 64, processes[0].Read.Developer.Query().CountX(t.Context()))
}

func TestTimesCompareInAnyZone(t *testing.T) {
	db := storetest.Open(t)
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.FixedZone("east", 9*3600))
	storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) (*ent.Developer, error) {
		return tx.Developer.Create().SetUID("ada").SetRole(viewer.Admin).SetCreatedAt(noon).Save(ctx)
	})
	west := noon.In(time.FixedZone("west", -5*3600))
	assert.Equal(t, 1, db.Read.Developer.Query().Where(developer.CreatedAt(west)).CountX(t.Context()))
	assert.Zero(t, db.Read.Developer.Query().Where(developer.CreatedAtGT(west.Add(time.Minute))).CountX(t.Context()))
}

func TestTextSortsByBytesAndMayHoldAnyCharacter(t *testing.T) {
	db := storetest.Open(t)
	for _, uid := range []string{"a_v2", "B", "a-z", "nul\x00"} {
		storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) (*ent.Developer, error) { return create(ctx, tx, uid) })
	}
	sorted := db.Read.Developer.Query().Order(developer.ByUID()).Select(developer.FieldUID).StringsX(t.Context())
	assert.Equal(t, []string{"B", "a-z", "a_v2"}, sorted[:3])
	assert.Equal(t, time.UTC, db.Read.Developer.Query().Where(developer.UID("nul\x00")).OnlyX(t.Context()).CreatedAt.Location())

	sub := storetest.Submission(storetest.Developer(t, db, "ada", viewer.Developer), t, db, "m_v1", "PENDING")
	saved := storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) (*ent.Submission, error) {
		return tx.Submission.UpdateOneID(sub.ID).SetWarnings([]string{`\u0000`, "a\x00b"}).Save(ctx)
	})
	assert.Equal(t, `\u0000`, saved.Warnings[0])
	assert.Regexp(t, "^a.b$", saved.Warnings[1])
}

func TestNewerDatabaseIsRefusedUntouched(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd name?#.db")
	db, err := store.OpenSQLite(t.Context(), path)
	require.NoError(t, err)
	storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) (sql.Result, error) {
		return tx.SQL.ExecContext(ctx, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, 1)")
	})
	require.NoError(t, db.Close())
	before, err := os.ReadFile(path)
	require.NoError(t, err)

	_, err = store.OpenSQLite(t.Context(), path)
	require.ErrorContains(t, err, "format 999")
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, before, after)
}
