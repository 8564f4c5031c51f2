package arena_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func TestAnAnchorSitsInEveryBattleAndInEitherSeat(t *testing.T) {
	t.Parallel()
	s, models, app := startArena(t, "--ab-test-share=1")
	models.Add("cedar", 1000)
	s.Admin.Mutate("aliasSet", M{"name": "production", "submission": "cedar_v1"}, "")
	// A test that wants every battle gets none in which the anchor would have no seat.
	s.Admin.AwaitExperiment(createTest(s, M{"a": "alder_v1", "b": "birch_v1"}), "RUNNING")

	anchored := M{"anchor": "production"}
	seats, opponents := map[int]bool{}, map[string]bool{}
	for range 40 {
		open := openTagged(app, "ann", anchored)
		assert.Equal(t, `[{"submissionA":null,"submissionB":null}]`, app.Do(`{ openBattles(voter: "ann") { submissionA { slug } submissionB { slug } } }`, nil).Get("openBattles").Raw)
		seated := harness.Strings(app.Vote("ann", open, "TIE").Get("[submissionA.slug,submissionB.slug]"))
		seat := slices.Index(seated, "cedar_v1")
		require.GreaterOrEqual(t, seat, 0, seated)
		seats[seat], opponents[seated[1-seat]] = true, true
	}
	assert.Len(t, seats, 2)
	assert.Equal(t, map[string]bool{"alder_v1": true, "birch_v1": true}, opponents)

	repeatable := M{"anchor": "production", "idempotencyKey": "turn-1"}
	first := openTagged(app, "bob", repeatable)
	s.Admin.Mutate("aliasSet", M{"name": "production", "submission": "alder_v1"}, "")
	assert.Equal(t, first.Raw, openTagged(app, "bob", repeatable).Raw, "a repeat outlasts a move of the alias")
	for i := range 8 {
		voter := fmt.Sprint("voter-", i)
		seated := harness.Strings(app.Vote(voter, openTagged(app, voter, anchored), "TIE").Get("[submissionA.slug,submissionB.slug]"))
		assert.ElementsMatch(t, []string{"alder_v1", "birch_v1"}, seated, "the anchor meets its rival in the test")
	}
}

func TestAnAnchorIsNeverReplaced(t *testing.T) {
	t.Parallel()
	s, models, app := startArena(t, "--visitors")
	models.Add("cedar", 1000)
	hidden := s.Admin.Finish("endpointCreate", M{"name": "hidden", "url": models.URL, "model": "cedar", "private": true})
	input := func(anchor string) M {
		return M{"voter": "ann", "conversation": harness.Conversation("Hello."), "anchor": anchor}
	}
	models.Script("cedar", func(remotetest.Request) remotetest.Answer { return remotetest.Answer{Status: http.StatusUnauthorized} })

	assert.Equal(t, "The anchor did not answer. Try again in a moment.", app.RefusedWith("UNAVAILABLE", "battleCreate", input("cedar_v1")))
	for range 8 {
		seated := harness.Strings(app.Vote("ann", openTagged(app, "ann", M{"anchor": "alder_v1"}), "TIE").Get("[submissionA.slug,submissionB.slug]"))
		assert.ElementsMatch(t, []string{"alder_v1", "birch_v1"}, seated, "an opponent that fails is")
	}

	assert.Equal(t, "anchor", app.Refused("battleCreate", input("pine"))[0].Get("field").String())
	app.RefusedWith("NOT_FOUND", "battleCreate", input(hidden))
	assert.Contains(t, s.Admin.RefusedWith("INVALID_STATE", "battleCreate", input(hidden)), "is private")
	s.Admin.Mutate("submissionDeactivate", M{"submission": "cedar_v1"}, "")
	assert.Contains(t, app.RefusedWith("INVALID_STATE", "battleCreate", input("cedar_v1")), "is INACTIVE")
	visitor := s.Client(s.Client("").Do("mutation { visitorTokenCreate { token } }", nil).Get("visitorTokenCreate.token").String())
	for _, c := range []*harness.Client{s.Developer("dev"), visitor} {
		c.RefusedWith("FORBIDDEN", "battleCreate", M{"conversation": harness.Conversation("Hello."), "anchor": "alder_v1"})
	}
}

func TestAnUnlistedAnchorHasSegmentsAndLeavesThoseOfThePoolAlone(t *testing.T) {
	t.Parallel()
	s, models, app := startArena(t)
	models.Script("ours", harness.Saying(1000))
	ours := s.Admin.Finish("endpointCreate", M{"name": "ours", "url": models.URL, "model": "ours", "unlisted": true})
	for _, voter := range []string{"ann", "bob", "cy"} {
		assert.Equal(t, "UNLISTED", app.Vote(voter, openTagged(app, voter, M{"anchor": ours}, "lang:es"), "TIE").Get("unratedReason").String())
	}
	app.Mutate("voterVoid", M{"voter": "cy"}, "")
	all := app.Do(`{ submissions { edges { node { segments(prefix: "lang:") { numBattles } } } } }`, nil)
	assert.Equal(t, "[[2],[],[]]", all.Get("submissions.edges.#.node.segments.#.numBattles").Raw)
	assert.Empty(t, app.Leaderboard(`tag: "lang:es"`))
}
