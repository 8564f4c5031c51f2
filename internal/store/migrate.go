package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/tiltyard/tiltyard/ent/migrations"
)

func migrateSQLite(ctx context.Context, path string) error {
	// Foreign keys are off, since with them on, rebuilding a table deletes the rows that refer to it.
	db, err := openSQLite(path, "_fk=0&_synchronous=FULL", 1)
	if err != nil {
		return err
	}
	defer db.Close()

	provider, err := newProvider(ctx, db, goose.DialectSQLite3, "sqlite")
	if err != nil {
		return err
	}
	if _, err := db.ExecContext(ctx, "PRAGMA journal_mode=WAL"); err != nil {
		return fmt.Errorf("turn on the write-ahead log: %w", err)
	}
	applied, err := provider.Up(ctx)
	if err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	if len(applied) > 0 {
		if err := checkForeignKeys(ctx, db); err != nil {
			return err
		}
	}

	return migrateQueue(ctx, riversqlite.New(db))
}

// migratePostgres lets replicas that start together take turns.
func migratePostgres(ctx context.Context, config *pgx.ConnConfig) error {
	turn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer turn.Close(ctx) // That ends the lock.
	if _, err := turn.Exec(ctx, "SELECT pg_advisory_lock($1)", migrationLock); err != nil {
		return fmt.Errorf("take the migration lock: %w", err)
	}
	if encoding := turn.PgConn().ParameterStatus("server_encoding"); encoding != "UTF8" {
		return fmt.Errorf("the database's encoding is %s: create it with ENCODING 'UTF8'", encoding)
	}

	db := stdlib.OpenDB(*config)
	defer db.Close()
	provider, err := newProvider(ctx, db, goose.DialectPostgres, "postgres")
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	return migrateQueue(ctx, riverdatabasesql.New(db))
}

func migrateQueue(ctx context.Context, driver riverdriver.Driver[*sql.Tx]) error {
	queue, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	if _, err := queue.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return fmt.Errorf("migrate the job queue: %w", err)
	}
	return nil
}

// newProvider refuses a database that a newer release has migrated, before anything writes to it.
func newProvider(ctx context.Context, db *sql.DB, dialect goose.Dialect, folder string) (*goose.Provider, error) {
	files, err := fs.Sub(migrations.Files, folder)
	if err != nil {
		return nil, err
	}
	provider, err := goose.NewProvider(dialect, db, files)
	if err != nil {
		return nil, err
	}
	stored, _, err := provider.GetVersions(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the format: %w", err)
	}
	return provider, refuseNewer(stored)
}

func checkForeignKeys(ctx context.Context, db *sql.DB) error {
	var table, parent string
	err := db.QueryRowContext(ctx, `SELECT "table", parent FROM pragma_foreign_key_check`).Scan(&table, &parent)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil
	case err != nil:
		return err
	}
	return fmt.Errorf("after migrating, a row of %s refers to a missing row of %s: restore a backup", table, parent)
}
