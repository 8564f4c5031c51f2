package store

import (
	"context"
	"strings"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent/migrate"
)

// Drift returns the SQL that would bring the migrated database to the ent schema. It is empty
// unless the schema has changed without a migration.
func (db *DB) Drift(ctx context.Context) (string, error) {
	var plan strings.Builder
	schema := migrate.NewSchema(entsql.OpenDB(dialect.SQLite, db.writer))
	if err := schema.WriteTo(ctx, &plan, migrate.WithDropColumn(true), migrate.WithDropIndex(true)); err != nil {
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
