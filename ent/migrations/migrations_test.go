package migrations_test

import (
	"io/fs"
	"path"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent/migrate"
	"github.com/tiltyard/tiltyard/ent/migrations"
)

// The exact check needs a server, and is part of make test-cluster. This one catches the usual slip without.
func TestPostgresIsNotLeftBehind(t *testing.T) {
	files, err := fs.Glob(migrations.Files, "sqlite/*")
	require.NoError(t, err)
	var statements []byte
	for _, file := range files {
		text, err := migrations.Files.ReadFile("postgres/" + path.Base(file))
		require.NoError(t, err)
		statements = append(statements, text...)
	}
	for _, table := range migrate.Tables {
		for _, column := range table.Columns {
			mentioned := regexp.MustCompile(`TABLE "` + table.Name + `" [^;]*"` + column.Name + `"`).Match(statements)
			assert.True(t, mentioned, "no migration for PostgreSQL adds %s.%s: run make migration NAME=...", table.Name, column.Name)
		}
	}
}
