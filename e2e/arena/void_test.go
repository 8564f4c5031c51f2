package arena_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

func TestAVoidedVoterLeavesTheBoardAndAVerdictSaysSo(t *testing.T) {
	t.Parallel()
	s, _, app := startArena(t)
	app.Play(40)
	before := boardRatings(app)

	test := createTest(s, M{"a": "alder_v1", "b": "birch_v1", "maxBattles": 5})
	for range 30 {
		battle, outcome := app.Battle("troll", "Hello."), "A"
		if harness.Strength(battle.Get("replyA").String()) > harness.Strength(battle.Get("replyB").String()) {
			outcome = "B"
		}
		app.Vote("troll", battle, outcome)
	}
	swayed := boardRatings(app)
	require.NotEqual(t, before, swayed)

	assert.EqualValues(t, 30, s.Admin.Mutate("voterVoid", M{"voter": "troll", "developer": "app"}, "battles").Get("battles").Int())
	sameRatings(t, before, boardRatings(app))
	assert.JSONEq(t, `{"ratedBattles": 40, "unratedBattles": [{"reason": "VOIDED", "count": 30}]}`,
		app.Do("{ arena { ratedBattles unratedBattles { reason count } } }", nil).Get("arena").Raw)
	assert.Equal(t, "It reached its cap of 5 battles, with 5 battles from 1 voter. Voters who have been voided since gave 5 of its 5 battles.",
		readTest(s, test).Get("detail").String())

	app.RefusedWith("FORBIDDEN", "voterRestore", M{"voter": "troll"})
	s.Admin.Mutate("voterRestore", M{"voter": "troll", "developer": "app"}, "")
	sameRatings(t, swayed, boardRatings(app))
}

func TestAVoteIsInTheCountsOfItsOwnAnswerAndOfTheNextQuery(t *testing.T) {
	t.Parallel()
	_, _, app := startArena(t)
	for n := 2; n <= 40; n += 2 {
		voted := app.Mutate("battleVote", voteInput("ann", app.Battle("ann", "Hello."), "A"), "battle { submissionA { ... on Submission { numBattles } } }")
		require.EqualValues(t, n-1, voted.Get("battle.submissionA.numBattles").Int())
		app.Vote("ann", app.Battle("ann", "Hello."), "A")
		require.EqualValues(t, n, app.Submission("alder_v1", "numBattles").Get("numBattles").Int())
	}
}
