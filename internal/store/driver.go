package store

import (
	"context"
	"database/sql"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent"
)

func newClient(b backend, conn entsql.ExecQuerier) *ent.Client {
	return ent.NewClient(ent.Driver(driver{entsql.NewDriver(b.dialect(), entsql.Conn{ExecQuerier: adapter{b, conn}})}))
}

// driver leaves transactions to DB.Write: ent's own, which it opens for some updates, do nothing.
type driver struct{ *entsql.Driver }

func (d driver) Tx(context.Context) (dialect.Tx, error) { return dialect.NopTx(d), nil }

// adapter passes every statement's arguments and error through the backend.
type adapter struct {
	backend backend
	conn    entsql.ExecQuerier
}

func (a adapter) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	count(ctx)
	result, err := a.conn.ExecContext(ctx, query, a.storable(args)...)
	return result, a.backend.explain(err)
}

func (a adapter) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	count(ctx)
	rows, err := a.conn.QueryContext(ctx, query, a.storable(args)...)
	return rows, a.backend.explain(err)
}

func (a adapter) storable(args []any) []any {
	converted := make([]any, len(args))
	for i, arg := range args {
		converted[i] = a.backend.storable(arg)
	}
	return converted
}
