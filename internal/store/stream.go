package store

import (
	"context"

	"entgo.io/ent/dialect/sql"
)

// Stream scans each row of a query into the targets, and then calls each. It is for more rows than ent should hold
// at once. No privacy policy applies to it.
func (db *DB) Stream(ctx context.Context, selector *sql.Selector, targets []any, each func()) error {
	query, args := selector.Query()
	rows, err := db.Read.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		each()
	}
	return rows.Err()
}
