package arena_test

import (
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // Registers the driver.
	"github.com/pressly/goose/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/e2e/sample"
	"github.com/tiltyard/tiltyard/e2e/traffic"
	"github.com/tiltyard/tiltyard/ent/migrations"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
)

func TestTheVotesOfFormat1CountAsBeforeAndCanBeVoided(t *testing.T) {
	t.Parallel()
	s, stored, tables := startOnFormat1(t)
	defer s.Stop() // Its database is dropped before the harness would end it.
	stored.AssertAnswers(t, s)
	traffic.AssertConsistent(t, tables)
	readTest := func() string {
		return s.Admin.Do("{ abTests { edges { node { aWins bWins ties numVoters voidedBattles } } } }", nil).Get("abTests.edges.0.node.[numVoters,voidedBattles]").Raw
	}
	assert.Equal(t, "[1,0]", readTest())
	both := s.Admin.Do(`{ abTests { edges { node { id status b { slug } bWins aWins ties } } }
		experiments { edges { node { id status arms { submission { slug } wins losses ties } } } } }`, nil)
	assert.Equal(t, both.Get("abTests.edges.0.node.[id,status,b,bWins,aWins,ties]").Raw,
		both.Get("experiments.edges.0.node.[id,status,arms.0.submission,arms.0.wins,arms.0.losses,arms.0.ties]").Raw)

	app, rated := s.Client(stored.FrontendKey), ratedBattles(s.Admin)
	require.Positive(t, rated)
	assert.Equal(t, rated, app.Mutate("voterVoid", M{"voter": sample.Voter}, "battles").Get("battles").Int())
	assert.Zero(t, ratedBattles(s.Admin))
	assert.NotContains(t, s.Admin.Leaderboard(""), stored.Deployed[0])
	assert.Equal(t, fmt.Sprintf("[1,%s]", traffic.Select(t, tables, "SELECT a_wins + b_wins + ties FROM ab_tests")[0]), readTest())
	traffic.AssertConsistent(t, tables)

	app.Mutate("voterRestore", M{"voter": sample.Voter}, "")
	assert.Equal(t, rated, ratedBattles(s.Admin))
	assert.Contains(t, s.Admin.Leaderboard(""), stored.Deployed[0])
	assert.Equal(t, "[1,0]", readTest())
	traffic.AssertConsistent(t, tables)
}

// startOnFormat1 starts a server on the stored data folder, or under make test-cluster on the same rows in PostgreSQL.
func startOnFormat1(t *testing.T) (s *harness.Server, stored sample.Sample, tables *sql.DB) {
	s = harness.New(t, sample.Flags()...)
	stored = sample.Unpack(t, filepath.Join(harness.Root(t), "e2e/faults/testdata/format-1.zip"), s.Data)
	s.Env, tables = []string{"TILTYARD_ADMIN_KEY="}, traffic.Tables(t, s)
	if server := os.Getenv(storetest.PostgresVariable); server != "" {
		key, err := os.ReadFile(filepath.Join(s.Data, "secret.key"))
		require.NoError(t, err)
		s.Database, s.Env = storetest.NewBlankPostgres(t, server), append(s.Env, "TILTYARD_SECRET_KEY="+strings.TrimSpace(string(key)))
		tables = copyFormat1(t, tables, s.Database)
	}
	s.Start()
	return s, stored, tables
}

// copyFormat1 leaves PostgreSQL as the release of format 1 would have. `tiltyard copy` would migrate the rows first.
func copyFormat1(t *testing.T, source *sql.DB, url string) *sql.DB {
	target, err := sql.Open("pgx", url)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, target.Close()) })
	files, err := fs.Sub(migrations.Files, "postgres")
	require.NoError(t, err)
	provider, err := goose.NewProvider(goose.DialectPostgres, target, files)
	require.NoError(t, err)
	_, err = provider.UpTo(t.Context(), 1)
	require.NoError(t, err)

	// One statement fills all tables, so that foreign keys ask for no order.
	var inserts []string
	var rows []any
	for i, table := range traffic.Select(t, target, "SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename <> 'goose_db_version'") {
		inserts = append(inserts, fmt.Sprintf("t%d AS (INSERT INTO %s SELECT * FROM json_populate_recordset(NULL::%[2]s, $%d))", i, table, i+1))
		rows = append(rows, traffic.Select(t, source, fmt.Sprintf("SELECT json_group_array(json_object(%s)) FROM %s", jsonColumns(t, target, table), table))[0])
	}
	_, err = target.ExecContext(t.Context(), "WITH "+strings.Join(inserts, ", ")+" SELECT 1", rows...)
	require.NoError(t, err)
	for _, table := range traffic.Select(t, target, "SELECT table_name FROM information_schema.columns WHERE is_identity = 'YES' AND column_name = 'id'") {
		_, err = target.ExecContext(t.Context(), fmt.Sprintf("SELECT setval(pg_get_serial_sequence('%s', 'id'), max(id)) FROM %[1]s", table))
		require.NoError(t, err)
	}
	return target
}

// jsonColumns returns the arguments of SQLite's json_object that write a row as PostgreSQL reads it.
func jsonColumns(t *testing.T, target *sql.DB, table string) string {
	return strings.Join(traffic.Select(t, target, `SELECT format(CASE data_type
			WHEN 'bytea' THEN '%1$L, CASE WHEN "%1$s" IS NOT NULL THEN ''\x'' || hex("%1$s") END'
			WHEN 'jsonb' THEN '%1$L, json(CAST("%1$s" AS text))'
			ELSE '%1$L, "%1$s"' END, column_name)
		FROM information_schema.columns WHERE table_schema = 'public' AND table_name = '`+table+`'`), ", ")
}
