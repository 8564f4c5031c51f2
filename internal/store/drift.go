package store

import (
	"context"
	"strings"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"entgo.io/ent/dialect/sql/schema"
	"entgo.io/ent/schema/field"

	"github.com/tiltyard/tiltyard/ent/migrate"
)

// Drift returns the SQL that would bring the migrated database to the ent schema. It is empty
// unless the schema has changed without a migration.
func (db *DB) Drift(ctx context.Context) (string, error) {
	var plan strings.Builder
	tables, err := db.tables()
	if err != nil {
		return "", err
	}
	planner := migrate.NewSchema(&schema.WriteDriver{Writer: &plan, Driver: entsql.OpenDB(db.backend.dialect(), db.writer)})
	if err := migrate.Create(ctx, planner, tables, migrate.WithDropColumn(true), migrate.WithDropIndex(true)); err != nil {
		return "", err
	}
	var statements strings.Builder
	for line := range strings.Lines(plan.String()) {
		if !strings.HasPrefix(line, "PRAGMA foreign_keys") {
			statements.WriteString(line)
		}
	}
	return statements.String(), nil
}

// tables returns the ent schema. In PostgreSQL its text sorts by bytes, as in SQLite, so that ids are
// in order of time and a list has one order whatever the server's locale.
func (db *DB) tables() ([]*schema.Table, error) {
	tables, err := schema.CopyTables(migrate.Tables)
	for _, table := range tables {
		for _, column := range table.Columns {
			if db.backend.dialect() == dialect.Postgres && (column.Type == field.TypeString || column.Type == field.TypeEnum) {
				column.Collation = "C"
			}
		}
	}
	return tables, err
}
