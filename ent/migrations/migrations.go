// Package migrations holds the versioned SQL that brings a database to the present schema.
// Migrations only go forward, and one that has been released never changes.
package migrations

import "embed"

// Files has a folder of goose migrations for each dialect.
//
//go:embed sqlite/*.sql postgres/*.sql
var Files embed.FS
