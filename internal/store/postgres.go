package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"entgo.io/ent/dialect"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
)

// The advisory locks. The upper bytes spell "tilt".
const (
	writeLock int64 = 0x74696c74<<32 + iota
	migrationLock
)

const (
	// queueConnections serve River's fetches, completions and upkeep.
	queueConnections = 4
	// rowConnections serve WriteRows.
	rowConnections = 4
)

// PostgresConfig describes a connection to PostgreSQL, direct or through a pooler in session mode.
type PostgresConfig struct {
	URL string
	// Readers is how many queries run at once, 8 by default. A process has up to 11 more connections.
	Readers int
	// StallTimeout is how long a transaction may stand still before the server ends it, 5 seconds by
	// default. A paused process holds up all writers for that long. Too short, and a busy one loses its writes.
	StallTimeout time.Duration
	// Shared holds the settings that every process on the database must agree on.
	Shared []Setting
}

type postgres struct {
	config *pgx.ConnConfig
	// origin tells this process's notifications from those of others.
	origin        string
	queue         *sql.DB
	queueListener *pgxpool.Pool
	stopListening func()
}

// OpenPostgres opens an existing database and migrates it. Any number of processes may share it.
func OpenPostgres(ctx context.Context, cfg PostgresConfig) (*DB, error) {
	pool, err := parsePostgresURL(cfg.URL)
	if err != nil {
		return nil, err
	}
	p := &postgres{config: pool.ConnConfig, origin: rand.Text(), stopListening: func() {}}
	if err := migratePostgres(ctx, p.config); err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	p.queueListener, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), pool)
	if err != nil {
		return nil, fmt.Errorf("opening the queue's listener: %w", err)
	}
	stall := cmp.Or(cfg.StallTimeout, 5*time.Second)
	p.queue = p.open(queueConnections, stallLimits(stall))
	db := &DB{
		Queue: riverdatabasesql.NewWithPgxListener(p.queue, p.queueListener), backend: p,
		writer:     p.open(1, stallLimits(stall)),
		rowWriters: p.open(rowConnections, stallLimits(stall)),
		readers:    p.open(cmp.Or(cfg.Readers, 8), "SET default_transaction_read_only = on"),
	}
	db.Read = batching(newClient(p, db.readers))
	if err := p.listen(ctx, &db.signals, cfg.Shared); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func parsePostgresURL(url string) (*pgxpool.Config, error) {
	pool, err := pgxpool.ParseConfig(url)
	if err != nil {
		// pgx quotes the URL, and can hide a password only in one that it understands.
		return nil, errors.New("the database must be named as postgres://USER:PASSWORD@HOST:PORT/NAME, with valid options and with special characters in the password percent-encoded")
	}
	config := pool.ConnConfig
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "tiltyard")
	return pool, nil
}

// stallLimits make the server drop a client that holds locks and has stopped: between statements,
// while a result is on its way, and, from PostgreSQL 17 on, anywhere else.
func stallLimits(stall time.Duration) string {
	return fmt.Sprintf(`SET idle_in_transaction_session_timeout = %d; SET tcp_user_timeout = %[1]d;
		SELECT set_config(name, '%d', false) FROM pg_settings WHERE name = 'transaction_timeout'`,
		stall.Milliseconds(), writeTimeout.Milliseconds())
}

func (p *postgres) open(connections int, settings string) *sql.DB {
	pool := stdlib.OpenDB(*p.config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		conn.TypeMap().RegisterType(&pgtype.Type{Name: "timestamptz", OID: pgtype.TimestamptzOID, Codec: &pgtype.TimestamptzCodec{ScanLocation: time.UTC}})
		_, err := conn.Exec(ctx, settings)
		return err
	}))
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return pool
}

func (*postgres) dialect() string { return dialect.Postgres }

// begin takes one lock for all exclusive writes. That gives callers what SQLite gives them, with no retries to
// survive. The level is read committed, so that each statement sees what the last holder wrote.
func (*postgres) begin(ctx context.Context, conn *sql.Conn, exclusive bool) (*sql.Tx, error) {
	tx, err := conn.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil || !exclusive {
		return tx, err
	}
	if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock($1)", writeLock); err != nil {
		_ = tx.Rollback()
		return nil, err
	}
	return tx, nil
}

func (p *postgres) commit(ctx context.Context, tx *sql.Tx, topics []string) error {
	if len(topics) > 0 {
		distinct := slices.Compact(slices.Sorted(slices.Values(topics)))
		if _, err := tx.ExecContext(ctx, "SELECT pg_notify($1, $2 || topic) FROM unnest($3::text[]) AS topic", channel, p.origin+" ", distinct); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func (p *postgres) close() error {
	p.stopListening()
	p.queueListener.Close()
	return p.queue.Close()
}
