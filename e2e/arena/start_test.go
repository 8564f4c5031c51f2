// Package arena_test drives battles, ratings, retirement, A/B tests, comparisons and battle logs through
// the real binary. Under make test-cluster its servers use PostgreSQL.
package arena_test

import (
	"os"
	"testing"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
)

type M = harness.M

func start(t *testing.T, args ...string) *harness.Server {
	t.Helper()
	server := os.Getenv(storetest.PostgresVariable)
	if server == "" {
		return harness.Start(t, args...)
	}
	database := storetest.NewPostgres(t, server)
	s := harness.Start(t, append(args, "--database", database, "--secret-key=the secret key of the arena's tests")...)
	s.Database = database
	return s
}

// startArena returns a server with two contestants, and a frontend's key.
func startArena(t *testing.T, args ...string) (*harness.Server, *harness.Contestants, *harness.Client) {
	t.Helper()
	s := start(t, append([]string{"--runtime=none", "--sweep-interval=200ms", "--board-interval=50ms"}, args...)...)
	models := s.Contestants()
	models.Add("alder", 1100)
	models.Add("birch", 900)
	return s, models, s.Account("app", "FRONTEND")
}
