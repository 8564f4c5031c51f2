package store

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"

	"github.com/tiltyard/tiltyard/ent"
)

// Reader reads a SQLite database that another process may be writing. It migrates nothing.
type Reader struct {
	Read *ent.Client
	pool *sql.DB
}

// ReadSQLite opens a database file that exists.
func ReadSQLite(path string) (*Reader, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	pool, err := openSQLite(path, "mode=ro", 1)
	if err != nil {
		return nil, err
	}
	return &Reader{Read: newClient(sqlite{}, pool), pool: pool}, nil
}

// Format returns the number of the database's newest migration.
func (r *Reader) Format(ctx context.Context) (format int64, err error) {
	err = r.pool.QueryRowContext(ctx, storedFormatQuery).Scan(&format)
	return format, err
}

// Snapshot writes the database as of one instant to a new file. Writers go on meanwhile.
func (r *Reader) Snapshot(ctx context.Context, path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if _, err := r.pool.ExecContext(ctx, "VACUUM INTO ?", path); err != nil {
		return fmt.Errorf("write a snapshot of the database: %w", err)
	}
	return nil
}

// Close closes the database.
func (r *Reader) Close() error { return r.pool.Close() }
