// Package store opens the database, migrates it and runs transactions on it.
package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"entgo.io/ent/dialect"
	"github.com/riverqueue/river/riverdriver"

	"github.com/tiltyard/tiltyard/ent"
	_ "github.com/tiltyard/tiltyard/ent/runtime" // Registers the schema's defaults and policies.
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// DB is an open, migrated database. Any goroutine may use it.
//
// A query through Read sees all that was committed before it began, and waits for no writer. Write holds the one
// write lock. WriteRows does not, and is for work that locks the few rows that it depends on.
type DB struct {
	// Read cannot write. Its queries see what the context's viewer may see.
	Read *ent.Client
	// Queue is River's way into the same database.
	Queue riverdriver.Driver[*sql.Tx]

	backend backend
	// writer has one connection, so the writers of one process queue in Go.
	writer *sql.DB
	// rowWriters serves WriteRows. On SQLite it is the writer.
	rowWriters *sql.DB
	readers    *sql.DB
	signals    signals
	inserter   inserter
}

// backend is what differs between the databases.
type backend interface {
	dialect() string
	// begin starts a transaction. An exclusive one holds the write lock.
	begin(ctx context.Context, conn *sql.Conn, exclusive bool) (*sql.Tx, error)
	// commit also tells other processes of the topics.
	commit(ctx context.Context, tx *sql.Tx, topics []string) error
	// storable returns a statement's argument in the form that the database takes.
	storable(arg any) any
	// explain turns the error of a database that is away or full into a passing fault.
	explain(err error) error
	close() error
}

// writeTimeout ends a transaction whose server has vanished without closing the connection.
const writeTimeout = 2 * time.Minute

// Tx is a write transaction. The entities that it returns stay bound to it: load them again from
// DB.Read before following their edges afterwards.
type Tx struct {
	*ent.Client
	// SQL is the same transaction, for River.
	SQL *sql.Tx

	db     *DB
	topics []string
}

// Notify wakes the topic's listeners once the transaction has committed.
func (tx *Tx) Notify(topic string) { tx.topics = append(tx.topics, topic) }

type inTxKey struct{}

// Write runs fn in a transaction, and commits unless fn fails. These transactions run one at a time, across
// all processes, so what fn reads stays true until it commits, except in rows that WriteRows changes. fn must never wait for the network or
// compute for long, and must return any error of a statement: PostgreSQL ends a transaction that
// stands still for seconds, and refuses to go on with one in which a statement has failed.
//
// The context that fn gets sees every row, and is not canceled: a transaction that has begun ends
// on its own terms. After a fault.Unavailable, it may or may not have committed.
func (db *DB) Write(ctx context.Context, fn func(ctx context.Context, tx *Tx) error) error {
	return db.transact(ctx, db.writer, true, fn)
}

// WriteRows is Write without the write lock: on PostgreSQL its transactions run beside each other and beside
// Write. fn must Lock the rows on which its decisions depend, and so must every Write that changes those rows.
func (db *DB) WriteRows(ctx context.Context, fn func(ctx context.Context, tx *Tx) error) error {
	return db.transact(ctx, db.rowWriters, false, fn)
}

func (db *DB) transact(ctx context.Context, pool *sql.DB, exclusive bool, fn func(ctx context.Context, tx *Tx) error) error {
	if ctx.Value(inTxKey{}) != nil {
		return errors.New("store: a transaction inside a transaction would wait for itself")
	}
	// Each connection of the pool may date from before a restart of the database.
	for stale := pool.Stats().MaxOpenConnections; ; stale-- {
		conn, err := pool.Conn(ctx)
		if err != nil {
			return db.backend.explain(err)
		}
		began, err := db.attempt(ctx, conn, exclusive, fn)
		if began || stale == 0 || ctx.Err() != nil {
			return db.backend.explain(err)
		}
	}
}

// attempt runs one transaction, and closes the connection.
func (db *DB) attempt(ctx context.Context, conn *sql.Conn, exclusive bool, fn func(ctx context.Context, tx *Tx) error) (began bool, err error) {
	defer conn.Close()

	ctx = context.WithValue(viewer.System(context.WithoutCancel(ctx)), inTxKey{}, true)
	if db.Shared() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, writeTimeout)
		defer cancel()
	}
	sqlTx, err := db.backend.begin(ctx, conn, exclusive)
	if err != nil {
		return false, err
	}
	defer sqlTx.Rollback() //nolint:errcheck // After a commit there is nothing to roll back.

	tx := &Tx{Client: newClient(db.backend, sqlTx), SQL: sqlTx, db: db}
	if err := fn(ctx, tx); err != nil {
		return true, err
	}
	// A commit whose answer is lost may have happened, and a signal too many does no harm.
	defer db.signals.send(tx.topics)
	return true, db.backend.commit(ctx, sqlTx, tx.topics)
}

// Transact is Write for a function that has a result.
func Transact[T any](ctx context.Context, db *DB, fn func(ctx context.Context, tx *Tx) (T, error)) (T, error) {
	var result T
	err := db.Write(ctx, func(ctx context.Context, tx *Tx) (err error) {
		result, err = fn(ctx, tx)
		return err
	})
	if err != nil {
		var none T
		return none, err
	}
	return result, nil
}

// Ping reports whether the database answers.
func (db *DB) Ping(ctx context.Context) error { return db.readers.PingContext(ctx) }

// Dialect names the database for ent's SQL builder.
func (db *DB) Dialect() string { return db.backend.dialect() }

// Shared reports whether other processes may be using the database.
func (db *DB) Shared() bool { return db.backend.dialect() == dialect.Postgres }

// Close closes all connections.
func (db *DB) Close() error {
	// The writer goes last, since the last connection folds the log into the database file.
	return errors.Join(db.backend.close(), db.readers.Close(), db.rowWriters.Close(), db.writer.Close())
}
