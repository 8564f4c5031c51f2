package store

import (
	"context"
	"fmt"
)

// Scrub removes what has been deleted from SQLite's write-ahead log, whose older pages still hold it. The database
// file needs nothing, since deletions overwrite. Other writers wait meanwhile. A reader that lasts for seconds, such
// as a backup, keeps the log as it is, and later writes then overwrite it. On PostgreSQL this is left to vacuum.
func (db *DB) Scrub(ctx context.Context) error {
	if db.Shared() {
		return nil
	}
	if _, err := db.writer.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)"); err != nil {
		return fmt.Errorf("empty the database's log: %w", db.backend.explain(err))
	}
	return nil
}
