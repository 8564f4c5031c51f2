package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"entgo.io/ent/dialect/sql/schema"
	"entgo.io/ent/schema/field"
	"github.com/jackc/pgx/v5"

	"github.com/tiltyard/tiltyard/ent/migrate"
)

// ErrNotEmpty means that the target of a copy has rows.
var ErrNotEmpty = errors.New("the target database already holds an installation: copy into a new one, on which no server has been started")

// CopyFrom fills an empty PostgreSQL database with every row of a SQLite one that nobody is writing
// to, and returns their number by table. The queue's jobs stay behind: the sweep makes them anew.
//
// The copy is one transaction. Once the target is known to be empty it calls first, so that what the
// rows refer to is in place before they appear.
func (db *DB) CopyFrom(ctx context.Context, source *DB, first func() error) (map[string]int64, error) {
	target, ok := db.backend.(*postgres)
	if !ok || source.Shared() {
		return nil, errors.New("store: a copy goes from SQLite to PostgreSQL")
	}
	tables, err := parentsFirst(migrate.Tables)
	if err != nil {
		return nil, err
	}
	// This connection has none of the time limits of the writer's.
	conn, err := pgx.ConnectConfig(ctx, target.config)
	if err != nil {
		return nil, fmt.Errorf("connect to the target database: %w", err)
	}
	defer conn.Close(ctx)
	if err := requireEmpty(ctx, conn, tables); err != nil {
		return nil, err
	}
	if err := first(); err != nil {
		return nil, err
	}

	counts := map[string]int64{}
	return counts, pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock($1)", writeLock); err != nil {
			return fmt.Errorf("lock the target database: %w", err)
		}
		if err := requireEmpty(ctx, conn, tables); err != nil {
			return err
		}
		for _, table := range tables {
			counts[table.Name], err = target.copyTable(ctx, tx, source.readers, table)
			if err != nil {
				return fmt.Errorf("copying %s: %w", table.Name, err)
			}
		}
		return nil
	})
}

func quoted(name string) string { return pgx.Identifier{name}.Sanitize() }

func requireEmpty(ctx context.Context, conn *pgx.Conn, tables []*schema.Table) error {
	for _, table := range tables {
		var used bool
		if err := conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM "+quoted(table.Name)+")").Scan(&used); err != nil {
			return fmt.Errorf("check that %s is empty: %w", table.Name, err)
		}
		if used {
			return ErrNotEmpty
		}
	}
	return nil
}

// parentsFirst orders tables by their foreign keys. A table's references to itself need no order,
// since they are checked at the end of its statement.
func parentsFirst(tables []*schema.Table) (ordered []*schema.Table, err error) {
	for left := slices.Clone(tables); len(left) > 0; {
		next := slices.IndexFunc(left, func(table *schema.Table) bool {
			return !slices.ContainsFunc(table.ForeignKeys, func(key *schema.ForeignKey) bool {
				return key.RefTable != table && slices.Contains(left, key.RefTable)
			})
		})
		if next < 0 {
			return nil, fmt.Errorf("store: the foreign keys around %s form a ring", left[0].Name)
		}
		ordered, left = append(ordered, left[next]), slices.Delete(left, next, next+1)
	}
	return ordered, nil
}

func (p *postgres) copyTable(ctx context.Context, tx pgx.Tx, source *sql.DB, table *schema.Table) (int64, error) {
	var names, selected []string
	values, pointers := make([]any, len(table.Columns)), make([]any, len(table.Columns))
	for i, column := range table.Columns {
		names = append(names, column.Name)
		selected = append(selected, quoted(column.Name))
		pointers[i] = &values[i]
	}
	rows, err := source.QueryContext(ctx, "SELECT "+strings.Join(selected, ", ")+" FROM "+quoted(table.Name))
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	count, err := tx.CopyFrom(ctx, pgx.Identifier{table.Name}, names, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		err := rows.Scan(pointers...)
		for i, column := range table.Columns {
			values[i] = p.storable(typed(values[i], column.Type))
		}
		return values, err
	}))
	if err != nil {
		return 0, err
	}
	return count, resumeCounters(ctx, tx, table)
}

// typed gives a value the type of its column, which SQLite does not keep.
func typed(value any, column field.Type) any {
	switch value := value.(type) {
	case int64:
		if column == field.TypeBool {
			return value != 0
		}
	case string:
		if column == field.TypeJSON {
			return json.RawMessage(value)
		}
	case []byte:
		if column == field.TypeJSON {
			return json.RawMessage(value)
		}
	}
	return value
}

// resumeCounters makes new rows take numbers after the copied ones, and gives the planner its statistics.
func resumeCounters(ctx context.Context, tx pgx.Tx, table *schema.Table) error {
	for _, column := range table.Columns {
		if column.Increment {
			resume := fmt.Sprintf("SELECT setval(pg_get_serial_sequence($1, $2), max(%s)) FROM %s", quoted(column.Name), quoted(table.Name))
			if _, err := tx.Exec(ctx, resume, quoted(table.Name), column.Name); err != nil {
				return err
			}
		}
	}
	_, err := tx.Exec(ctx, "ANALYZE "+quoted(table.Name))
	return err
}
