// Package store opens the database, migrates it and runs transactions on it.
package store

import (
	"context"
	"database/sql"
	"errors"

	"entgo.io/ent/dialect"
	"github.com/riverqueue/river/riverdriver"

	"github.com/tiltyard/tiltyard/ent"
	_ "github.com/tiltyard/tiltyard/ent/runtime" // Registers the schema's defaults and policies.
	"github.com/tiltyard/tiltyard/internal/auth/viewer"
)

// DB is an open, migrated database.
type DB struct {
	// Read cannot write. Its queries see what the context's viewer may see.
	Read *ent.Client
	// Queue is River's way into the same database.
	Queue riverdriver.Driver[*sql.Tx]

	writer  *sql.DB
	readers *sql.DB
	signals signals
}

// Tx is a write transaction. The entities that it returns stay bound to it: load them again from
// DB.Read before following their edges afterwards.
type Tx struct {
	*ent.Client
	// SQL is the same transaction, for River.
	SQL *sql.Tx

	topics []string
}

// Notify wakes the topic's listeners once the transaction has committed.
func (tx *Tx) Notify(topic string) { tx.topics = append(tx.topics, topic) }

type inTxKey struct{}

// Write runs fn in a transaction, and commits unless fn fails. Transactions run one at a time, so
// what fn reads stays true until it commits, and fn must never wait for the network.
//
// The context that fn gets sees every row, and is not canceled: a transaction that has begun ends
// on its own terms.
func (db *DB) Write(ctx context.Context, fn func(ctx context.Context, tx *Tx) error) error {
	if ctx.Value(inTxKey{}) != nil {
		return errors.New("store: a transaction inside a transaction would wait for itself")
	}
	conn, err := db.writer.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()

	ctx = context.WithValue(viewer.System(context.WithoutCancel(ctx)), inTxKey{}, true)
	sqlTx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer sqlTx.Rollback() //nolint:errcheck // After a commit there is nothing to roll back.

	tx := &Tx{Client: newClient(dialect.SQLite, sqlTx), SQL: sqlTx}
	if err := fn(ctx, tx); err != nil {
		return err
	}
	if err := sqlTx.Commit(); err != nil {
		return err
	}
	db.signals.send(tx.topics)
	return nil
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

// Close closes all connections.
func (db *DB) Close() error {
	// The writer goes last, since the last connection folds the log into the database file.
	return errors.Join(db.readers.Close(), db.writer.Close())
}
