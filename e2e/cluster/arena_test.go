//go:build cluster

package cluster_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/cluster/installation"
	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/e2e/traffic"
)

func endpointsOnly(t *testing.T, args ...string) *installation.Installation {
	return installation.New(t, newDatabase(t), nil, append(args, "--runtime=none")...)
}

func openBattle(s *harness.Server) string {
	return s.Admin.Mutate("battleCreate", M{"conversation": harness.Conversation("hello")}, "battle { id }").Get("battle.id").String()
}

func TestALeaderboardOnOneReplicaFollowsVotesOnAnother(t *testing.T) {
	t.Parallel()
	in := endpointsOnly(t)
	watched, other := in.Replica("api"), in.Replica("all")
	traffic.Endpoints(other, 2)
	const board = `leaderboard(first: 5) { edges { node { rating { value } submission { slug numBattles } } } }`
	stream := watched.Client("").Subscribe("subscription { "+board+" }", nil)
	assert.Empty(t, stream.Next().Get("edges").Array())

	for n := int64(1); n <= 3; n++ {
		other.Admin.Mutate("battleVote", M{"battle": openBattle(watched), "outcome": "A"}, "")
		want := other.Admin.Do("{ "+board+" }", nil).Get("leaderboard.edges.0.node.rating.value").Float()
		stream.Until(func(update gjson.Result) bool {
			top := update.Get("edges.0.node")
			return top.Get("submission.numBattles").Int() == n && math.Abs(top.Get("rating.value").Float()-want) < 0.01
		})
	}
}

func TestTwoReplicasTakeOneVoteOnABattle(t *testing.T) {
	t.Parallel()
	in := endpointsOnly(t)
	replicas := map[string]*harness.Server{"A": in.Replica("all"), "B": in.Replica("all")}
	traffic.Endpoints(replicas["A"], 2)
	const battles = 20
	for range battles {
		battle, codes := openBattle(replicas["A"]), make(chan string, 2)
		for outcome, s := range replicas {
			go func() {
				response, err := s.Admin.Post(harness.Mutation("battleVote", ""), M{"input": M{"battle": battle, "outcome": outcome}})
				assert.NoError(t, err)
				codes <- response.Get("data.result.userErrors.#.code").Raw
			}()
		}
		assert.ElementsMatch(t, []string{`[]`, `["CONFLICT"]`}, []string{<-codes, <-codes})
	}
	harness.Until(t, "the votes are counted", func() bool { return in.Count("SELECT count(*) FROM uncounted_votes") == 0 })
	assert.Equal(t, battles, in.Count("SELECT rated FROM ledgers"))
	traffic.AssertConsistent(t, in.Tables)
}

func TestTheArenasUpkeepIsDoneOnceAmongWorkers(t *testing.T) {
	t.Parallel()
	in := endpointsOnly(t, "--sweep-interval=100ms")
	api := in.Replica("api")
	for range 3 {
		in.Replica("worker")
	}
	slugs := traffic.Endpoints(api, 2)
	api.Admin.Mutate("abTestCreate", M{"a": slugs[0], "b": slugs[1], "maxBattles": 5}, "")
	for range 5 {
		api.Admin.Mutate("battleVote", M{"battle": openBattle(api), "outcome": "TIE"}, "")
		traffic.AwaitRatings(t, in.Tables)
	}
	harness.Until(t, "the A/B test has ended", func() bool { return in.Count("SELECT count(*) FROM ab_tests WHERE status = 'FINISHED'") == 1 })
	assert.Equal(t, 2*5, in.Count("SELECT count(*) FROM rating_snapshots"), "one for each submission after each vote")
	assert.Equal(t, 2*2, in.Count(`SELECT count(*) FROM status_changes WHERE reason = 'AB_TEST'`), "protected once, and let go once")
}
