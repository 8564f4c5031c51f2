package store

import (
	"entgo.io/ent/dialect"
	"entgo.io/ent/dialect/sql"
)

// Lock is a condition of a query in a transaction, and keeps other transactions from changing or locking its rows
// until this one ends. It waits for rows that are locked. On SQLite, which has one writer, it does nothing.
func Lock(s *sql.Selector) { lock(s) }

// LockOrSkip is Lock, but leaves out the rows that it would have to wait for.
func LockOrSkip(s *sql.Selector) { lock(s, sql.WithLockAction(sql.SkipLocked)) }

func lock(s *sql.Selector, options ...sql.LockOption) {
	if s.Dialect() == dialect.Postgres {
		// This strength lets others add rows that refer to the locked ones.
		s.For(sql.LockNoKeyUpdate, options...)
	}
}
