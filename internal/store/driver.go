package store

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent"
)

func newClient(name string, conn entsql.ExecQuerier) *ent.Client {
	return ent.NewClient(ent.Driver(driver{entsql.NewDriver(name, entsql.Conn{ExecQuerier: utc{conn}})}))
}

// driver leaves transactions to DB.Write: ent's own, which it opens for some updates, do nothing.
type driver struct{ *entsql.Driver }

func (d driver) Tx(context.Context) (dialect.Tx, error) { return dialect.NopTx(d), nil }

// utc converts every time argument to UTC. SQLite compares times as text, so a filter or a cursor
// in another zone would match the wrong rows.
type utc struct{ conn entsql.ExecQuerier }

func (u utc) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	return u.conn.ExecContext(ctx, query, inUTC(args)...)
}

func (u utc) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return u.conn.QueryContext(ctx, query, inUTC(args)...)
}

func inUTC(args []any) []any {
	args = slices.Clone(args)
	for i, arg := range args {
		if t, ok := arg.(time.Time); ok {
			args[i] = t.UTC()
		}
	}
	return args
}
