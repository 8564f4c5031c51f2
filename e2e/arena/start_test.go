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
	if server := os.Getenv(storetest.PostgresVariable); server != "" {
		args = append(args, "--database", storetest.NewPostgres(t, server), "--secret-key=the secret key of the arena's tests")
	}
	return harness.Start(t, args...)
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
