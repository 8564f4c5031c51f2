package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"entgo.io/ent/dialect"
	"github.com/mattn/go-sqlite3"
	"github.com/riverqueue/river/riverdriver/riversqlite"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// OpenSQLite opens or creates the database file and migrates it. The caller must be the only
// process that writes to it.
func OpenSQLite(ctx context.Context, path string) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := migrateSQLite(ctx, path); err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	// SQLite takes one writer at a time. With one connection, writers queue in Go instead of
	// failing with "database is locked". Deletions overwrite, so that erased text is not left in free pages.
	writer, err := openSQLite(path, "_fk=1&_synchronous=FULL&_txlock=immediate&_secure_delete=on", 1)
	if err != nil {
		return nil, err
	}
	readers, err := openSQLite(path, "_query_only=1", max(4, runtime.GOMAXPROCS(0)))
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	return &DB{
		Read:       batching(newClient(sqlite{}, readers)),
		Queue:      riversqlite.New(writer),
		backend:    sqlite{},
		writer:     writer,
		rowWriters: writer,
		readers:    readers,
	}, nil
}

// sqliteDriver has a LOWER that knows all letters. SQLite's own knows only ASCII, while ent lowers the other side of a
// comparison in Go, so a filter that ignores letter case would never find a name such as Ärger.
const sqliteDriver = "sqlite3-unicode"

func init() {
	lower := func(value any) any {
		if text, ok := value.(string); ok {
			return strings.ToLower(text)
		}
		return nil
	}
	sql.Register(sqliteDriver, &sqlite3.SQLiteDriver{ConnectHook: func(conn *sqlite3.SQLiteConn) error { return conn.RegisterFunc("lower", lower, true) }})
}

func openSQLite(path, options string, connections int) (*sql.DB, error) {
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: "_busy_timeout=5000&_loc=UTC&" + options}
	pool, err := sql.Open(sqliteDriver, dsn.String())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return pool, nil
}

type sqlite struct{}

func (sqlite) dialect() string { return dialect.SQLite }
func (sqlite) close() error    { return nil }

func (sqlite) explain(err error) error {
	if e, ok := errors.AsType[sqlite3.Error](err); ok && e.Code == sqlite3.ErrFull {
		return fault.New(fault.DiskFull, "The disk of the database is full, so nothing was stored.").
			WithHint("Try again when the operator has freed some space.").WithCause(err).Retry(0)
	}
	return err
}

func (sqlite) begin(ctx context.Context, conn *sql.Conn, _ bool) (*sql.Tx, error) {
	return conn.BeginTx(ctx, nil)
}

func (sqlite) commit(_ context.Context, tx *sql.Tx, _ []string) error { return tx.Commit() }

// storable converts a time to UTC. SQLite compares times as text, so a filter or a cursor in another
// zone would match the wrong rows. It keeps microseconds, as PostgreSQL does, so that a copy changes no time.
func (sqlite) storable(arg any) any {
	if t, ok := arg.(time.Time); ok {
		return t.UTC().Truncate(time.Microsecond)
	}
	return arg
}

// EmptyQueue forgets River's jobs and its leader, which a killed server leaves behind as running.
// Only the database's sole user may call it, before it enqueues its unfinished runs again.
func (tx *Tx) EmptyQueue(ctx context.Context) error {
	_, err := tx.SQL.ExecContext(ctx, "DELETE FROM river_job; DELETE FROM river_leader")
	return err
}
