package arena_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func TestTheLeaderboardFindsKnownStrengths(t *testing.T) {
	t.Parallel()
	s, models, app := startArena(t, "--min-battles=50", "--pin-submission=alder_v1", "--pin-rating=1100")
	assert.Contains(t, s.Log(), "--pin-submission names no public submission")
	models.Script("birch", harness.Saying(800))
	models.Script("cedar", harness.Saying(1400))
	s.Admin.Finish("endpointCreate", M{"name": "cedar", "url": models.URL, "model": "cedar", "modelGroup": "alder"})
	app.Play(400)

	nobody := s.Client("")
	board := nobody.Do(`{ leaderboard { totalCount groups seatEffect { value } edges { node {
		rank bestRank worstRank eligible rating { value standardError } submission { slug ineligibleReason }
	} } } }`, nil).Get("leaderboard")
	assert.Equal(t, `[3,1,null]`, board.Get("[totalCount,groups,seatEffect]").Raw)
	require.Equal(t, []string{"cedar_v1", "alder_v1", "birch_v1"}, harness.Strings(board.Get("edges.#.node.submission.slug")))
	for i, strength := range []float64{1400, 1100, 800} {
		row := board.Get(fmt.Sprintf("edges.%d.node", i))
		assert.InDelta(t, strength, row.Get("rating.value").Float(), 8*row.Get("rating.standardError").Float())
		assert.Equal(t, fmt.Sprintf("[%d,%[1]d,%[1]d,true,null]", i+1), row.Get("[rank,bestRank,worstRank,eligible,submission.ineligibleReason]").Raw)
	}
	assert.InDelta(t, 1100, board.Get("edges.1.node.rating.value").Float(), 1e-9, "it is pinned")

	h := nobody.Do(`{ headToHead(a: "birch_v1", b: "alder_v1") { aWins bWins chanceABetter expectedScore difference { value high } } }`, nil).Get("headToHead")
	assert.Less(t, h.Get("aWins").Int(), h.Get("bWins").Int())
	assert.InDelta(t, board.Get("edges.2.node.rating.value").Float()-1100, h.Get("difference.value").Float(), 1e-6)
	assert.Less(t, h.Get("chanceABetter").Float(), 0.01)
	assert.InDelta(t, 0.15, h.Get("expectedScore").Float(), 0.14)
	assert.Equal(t, `["NOT_FOUND","b"]`, nobody.Try(`{ headToHead(a: "birch_v1", b: "nobody") { ties } }`, nil).Get("errors.0.extensions.[code,field]").Raw)

	harness.Until(t, "the history has caught up", func() bool {
		sub := nobody.Submission("cedar_v1", "numBattles ratingHistory { battles }")
		return 1.06*sub.Get("ratingHistory.@reverse.0.battles").Float() >= sub.Get("numBattles").Float()
	})
	history := nobody.Submission("cedar_v1", "ratingHistory { battles rating { value } }").Get("ratingHistory")
	assert.Greater(t, history.Get("@reverse.0.rating.value").Float(), 1200.0)

	s.Admin.Mutate("submissionDeactivate", M{"submission": "birch_v1"}, "")
	for arguments, want := range map[string][]string{
		"orderBy: { field: RATING }":                          {"birch_v1", "alder_v1", "cedar_v1"},
		"orderBy: { field: CREATED_AT, direction: DESC }":     {"cedar_v1", "birch_v1", "alder_v1"},
		"orderBy: { field: STATUS, direction: DESC }":         {"birch_v1", "cedar_v1", "alder_v1"},
		"where: { statusIn: [DEPLOYED], kindIn: [ENDPOINT] }": {"cedar_v1", "alder_v1"},
		`where: { search: " BIR", developer: "admin" }`:       {"birch_v1"},
		`where: { developer: "app" }`:                         {},
		"where: { familyFriendlyGTE: 0 }":                     {},
		"bestPerModelGroup: true":                             {"cedar_v1", "birch_v1"},
	} {
		assert.Equal(t, want, nobody.Leaderboard(arguments), arguments)
	}

	const page = `query($after: Cursor) { leaderboard(first: 2, after: $after) { edges { node { rank } } pageInfo { hasNextPage endCursor } } }`
	first := nobody.Do(page, nil).Get("leaderboard")
	second := nobody.Do(page, M{"after": first.Get("pageInfo.endCursor").String()}).Get("leaderboard")
	assert.Equal(t, "[[1,2],true]", first.Get("[edges.#.node.rank,pageInfo.hasNextPage]").Raw)
	assert.Equal(t, "[[3],false]", second.Get("[edges.#.node.rank,pageInfo.hasNextPage]").Raw)
}

func TestTheAdjustedBoardDiscountsSeatAndLength(t *testing.T) {
	t.Parallel()
	_, models, app := startArena(t)
	// Two replies in three are long for alder, and one in three for birch. The voter likes the longer, or else the first.
	for name, long := range map[string]string{"alder": "01", "birch": "0"} {
		models.Script(name, func(r remotetest.Request) remotetest.Answer {
			if turn := r.Last()[len(long)-1]; turn == long[0] || turn == long[len(long)-1] {
				return remotetest.Answer{Text: "A reply that goes on and on, well past its point."}
			}
			return remotetest.Answer{Text: "Brief."}
		})
	}
	for n := range 180 {
		battle, outcome := app.Battle("ann", fmt.Sprintf("%d%d", n%3, n/3%3)), "A"
		if len(battle.Get("replyB").String()) > len(battle.Get("replyA").String()) {
			outcome = "B"
		}
		app.Vote("ann", battle, outcome)
	}
	data := app.Do(`{
		leaderboard(adjusted: true) { seatEffect { value } lengthEffect { value } }
		submission(slug: "alder_v1") { plain: rating { low } adjusted: rating(adjusted: true) { low } }
	}`, nil)
	assert.Greater(t, data.Get("leaderboard.seatEffect.value").Float(), 100.0)
	assert.Greater(t, data.Get("leaderboard.lengthEffect.value").Float(), 100.0)
	assert.Less(t, data.Get("submission.adjusted.low").Float(), data.Get("submission.plain.low").Float())
}

func TestTheLeaderboardSubscriptionFollowsVotesAndStatuses(t *testing.T) {
	t.Parallel()
	s, _, app := startArena(t)
	const subscription = `subscription { leaderboard(where: { statusIn: [DEPLOYED] }) { totalCount edges { node { submission { slug } } } } }`
	streams := []*harness.Stream{s.Client("").Subscribe(subscription, nil), s.Client("").SubscribeSSE(subscription, nil)}
	await := func(rows int64) (last gjson.Result) {
		for _, stream := range streams {
			last = stream.Until(func(page gjson.Result) bool { return page.Get("totalCount").Int() == rows })
		}
		return last
	}
	await(0)
	winner := app.Vote("ann", app.Battle("ann", "Hello."), "A").Get("submissionA.slug").String()
	assert.Equal(t, winner, await(2).Get("edges.0.node.submission.slug").String())
	s.Admin.Mutate("submissionDeactivate", M{"submission": winner}, "")
	await(1)
	s.Stop()
}
