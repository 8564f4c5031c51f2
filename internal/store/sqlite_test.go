package store_test

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent/developer"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func TestAFullDiskIsAPassingFault(t *testing.T) {
	db, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "db"))
	require.NoError(t, err)
	defer db.Close()
	const rows = 500
	fill := func(maxPages int) error {
		return db.Write(t.Context(), func(ctx context.Context, tx *store.Tx) error {
			_, err := tx.SQL.ExecContext(ctx, fmt.Sprint("PRAGMA max_page_count = ", maxPages))
			for i := 0; i < rows && err == nil; i++ {
				_, err = create(ctx, tx, fmt.Sprint("developer-", i))
			}
			return err
		})
	}

	err = fill(1)
	require.True(t, fault.Is(err, fault.DiskFull), "got %v", err)
	assert.True(t, fault.As(err).Passing)
	require.NoError(t, fill(1<<20))
	assert.Equal(t, rows, db.Read.Developer.Query().CountX(viewer.System(t.Context())))
}

func TestLetterCaseIsIgnoredBeyondASCII(t *testing.T) {
	db := storetest.OpenSQLite(t)
	ctx := storetest.Developer(t, db, "Ärger-Мария", viewer.Developer)
	assert.Equal(t, 1, db.Read.Developer.Query().Where(developer.UIDContainsFold("äRGER-м")).CountX(ctx))
	assert.Zero(t, db.Read.Developer.Query().Where(developer.TeamContainsFold("a")).CountX(ctx), "null matches nothing")
}
