package api_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

// It walks the table of TestAccess, so that it knows every way in.
func TestAClosedBoardShowsNothingWithoutAKey(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "--closed-board")
	nobody, visitor := w.clients["nobody"], w.clients["visitor"]
	stillOpen := []string{
		"Query.server", "Query.viewer", "Query.formatterPreset", "Query.battle", "Query.openBattles", "/graphql", "/v1/", "GET /healthz", "GET /readyz", "other",
	}
	for name, rules := range access {
		if strings.HasPrefix(name, "Mutation.") || strings.HasPrefix(name, "POST ") || slices.Contains(stillOpen, name) {
			continue
		}
		request := w.fill(rules[0].request)
		assert.Equal(t, "UF", outcome(w.try(name, nobody, request))+outcome(w.try(name, visitor, request)), request)
	}
	refusedFor(t, nobody.Try("{ server { version } ... on Query { aliases { name } } }", nil), "UNAUTHENTICATED", "only to callers with a key")
	assert.True(t, nobody.Do("{ __schema { queryType { name } } server { boardIsClosed } }", nil).Get("server.boardIsClosed").Bool())
	assert.Equal(t, http.StatusOK, nobody.Fetch("GET", "/", "").Status)

	voted := visitor.Vote("", visitor.Battle("", "hello"), "A")
	assert.Equal(t, `["VOTED",null,null]`, voted.Get("[status,submissionA,submissionB]").Raw)
	for _, caller := range []string{"ann", "app", "stranger"} {
		require.NotEmpty(t, w.clients[caller].Leaderboard(""))
		stream := w.clients[caller].Subscribe("subscription { leaderboard { edges { node { submission { slug } } } } }", nil)
		assert.NotEmpty(t, harness.Strings(stream.Next().Get("edges.#.node.submission.slug")))
		stream.Close()
	}
}
