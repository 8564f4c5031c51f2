package storetest

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent/migrations"
	"github.com/tiltyard/tiltyard/internal/store"
)

// PostgresVariable may hold the URL of a server on which tests can create databases. Every test that
// calls Open then runs on it, which makes those tests the contract of both databases.
const PostgresVariable = "TILTYARD_TEST_POSTGRES"

// OpenPostgres opens a database until the test ends.
func OpenPostgres(t testing.TB, cfg store.PostgresConfig) *store.DB {
	t.Helper()
	if cfg.StallTimeout == 0 {
		cfg.StallTimeout = time.Minute // Tests share their machine with the compiler.
	}
	db, err := store.OpenPostgres(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// NewPostgres returns the URL of a migrated database that lasts as long as the test.
func NewPostgres(t testing.TB, server string) string {
	t.Helper()
	return create(t, server, template(t, server))
}

// NewBlankPostgres is NewPostgres without the tables.
func NewBlankPostgres(t testing.TB, server string) string {
	t.Helper()
	return create(t, server, "template0")
}

func create(t testing.TB, server, template string) string {
	name := "tiltyard_test_" + strings.ToLower(rand.Text())
	run := func(statement string) {
		conn := connect(t, server)
		defer conn.Close(context.Background())
		exec(t, conn, statement)
	}
	run("CREATE DATABASE " + name + " TEMPLATE " + template)
	t.Cleanup(func() { run("DROP DATABASE " + name + " WITH (FORCE)") })
	return named(t, server, name)
}

// template returns a migrated database to copy, which is several times quicker than migrating.
func template(t testing.TB, server string) string {
	digest := sha256.New()
	files, err := fs.Glob(migrations.Files, "postgres/*")
	require.NoError(t, err)
	for _, file := range files {
		text, err := migrations.Files.ReadFile(file)
		require.NoError(t, err)
		digest.Write(text)
	}
	name := fmt.Sprintf("tiltyard_template_%.8x", digest.Sum(nil))

	conn := connect(t, server)
	defer conn.Close(context.Background())
	exec(t, conn, "SELECT pg_advisory_lock(hashtext('tiltyard template'))")
	var exists bool
	require.NoError(t, conn.QueryRow(t.Context(), "SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)", name).Scan(&exists))
	if !exists {
		exec(t, conn, "CREATE DATABASE "+name+" TEMPLATE template0")
		db, err := store.OpenPostgres(t.Context(), store.PostgresConfig{URL: named(t, server, name)})
		require.NoError(t, err)
		require.NoError(t, db.Close())
	}
	return name
}

func connect(t testing.TB, server string) *pgx.Conn {
	conn, err := pgx.Connect(context.Background(), server)
	require.NoError(t, err)
	return conn
}

func exec(t testing.TB, conn *pgx.Conn, statement string) {
	_, err := conn.Exec(context.Background(), statement)
	require.NoError(t, err)
}

func named(t testing.TB, server, database string) string {
	u, err := url.Parse(server)
	require.NoError(t, err)
	u.Path = "/" + database
	return u.String()
}
