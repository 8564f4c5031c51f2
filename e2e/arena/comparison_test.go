package arena_test

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

const comparisonFields = `id judge judgeName numConversations numMatches numJudged run { id status }
	standings { submission { slug } rank bestRank worstRank wins losses ties rating { value low high } } nextMatch { id replyA replyB conversation { messages { text } } }`

func readComparison(c *harness.Client, id string) gjson.Result {
	return c.Do(`query($id: ID!) { comparison(id: $id) { `+comparisonFields+` } }`, M{"id": id}).Get("comparison")
}

func beginComparison(c *harness.Client, input M) (id, run string) {
	created := c.Mutate("comparisonCreate", input, "comparison { id run { id } }").Get("comparison")
	return created.Get("id").String(), created.Get("run.id").String()
}

func compare(c *harness.Client, input M) gjson.Result {
	id, run := beginComparison(c, input)
	c.Succeeds(run)
	return readComparison(c, id)
}

// preferStronger is a judge that also leans toward the first seat.
func preferStronger(r remotetest.Request) remotetest.Answer {
	shown, winner := gjson.Parse(r.Last()), "B"
	if harness.Strength(shown.Get("replyA").String())+30 > harness.Strength(shown.Get("replyB").String()) {
		winner = "A"
	}
	return remotetest.Answer{Text: `{"winner": "` + winner + `"}`}
}

func TestAComparisonFindsTheBestOfFourWithoutVoters(t *testing.T) {
	t.Parallel()
	judge := remotetest.New(t, preferStronger)
	s, models, app := startArena(t, "--judge-url", judge.URL, "--judge-model=referee")
	var mu sync.Mutex
	var turns, slugs []string
	for i, strength := range []float64{1000, 1250, 900, 1100} {
		name := fmt.Sprint("checkpoint-", i)
		// Each reply is better or worse than its model's usual, so the best loses many matches.
		models.Script(name, func(r remotetest.Request) remotetest.Answer {
			mu.Lock()
			defer mu.Unlock()
			turns = append(turns, name)
			hash := fnv.New64a()
			fmt.Fprint(hash, name, r.Messages)
			return harness.Saying(strength + 150*rand.New(rand.NewPCG(hash.Sum64(), 0)).NormFloat64())(r)
		})
		slugs = append(slugs, s.Admin.Finish("endpointCreate", M{"name": name, "url": models.URL, "model": name, "private": true}))
	}
	turns = nil

	c := compare(s.Admin, M{"submissions": slugs, "numConversations": 60})
	assert.Equal(t, `["CHAT_MODEL","referee",60,360,360,null]`, c.Get("[judge,judgeName,numConversations,numMatches,numJudged,nextMatch]").Raw)
	assert.Equal(t, []string{slugs[1], slugs[3], slugs[0], slugs[2]}, harness.Strings(c.Get("standings.#.submission.slug")))
	best := c.Get("standings.0")
	assert.Equal(t, "[1,1,1]", best.Get("[rank,bestRank,worstRank]").Raw)
	assert.Positive(t, best.Get("losses").Int())
	assert.Positive(t, c.Get("standings.1.ties").Int(), "a judge that changes its mind with the seats gives a tie")
	assert.Greater(t, best.Get("rating.low").Float(), 1000.0)
	assert.Len(t, slices.Compact(turns), 4, "the models take turns")

	units := map[string]bool{}
	for _, event := range s.Admin.Events(c.Get("run.id").String(), "").All() {
		units[event.Get("progress.unit").String()] = true
	}
	assert.Equal(t, map[string]bool{"": true, "replies": true, "matches": true}, units)
	assert.Empty(t, s.Admin.Leaderboard(""))
	assert.Zero(t, ratedBattles(app))
	assert.Equal(t, "null", readComparison(s.Developer("dev"), c.Get("id").String()).Raw)
}

func TestAComparisonThatFailedGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	s, models, _ := startArena(t, "--judge-url", remotetest.New(t, preferStronger).URL, "--judge-model=referee")
	var asked atomic.Int32
	models.Script("alder", func(r remotetest.Request) remotetest.Answer {
		asked.Add(1)
		return harness.Saying(1100)(r)
	})
	models.Script("birch", func(remotetest.Request) remotetest.Answer { return remotetest.Answer{Status: http.StatusUnauthorized} })
	id, run := beginComparison(s.Admin, M{"submissions": []string{"alder_v1", "birch_v1"}, "numConversations": 6})
	assert.Contains(t, s.Admin.Await(run).Get("stages.0.error.message").String(), "birch_v1 did not answer")

	models.Script("birch", harness.Saying(900))
	_, again := s.Admin.Begin("runRetry", M{"run": run})
	s.Admin.Succeeds(again)
	assert.Equal(t, `["`+again+`","alder_v1",6]`, readComparison(s.Admin, id).Get("[run.id,standings.0.submission.slug,standings.0.wins]").Raw)
	assert.EqualValues(t, 6, asked.Load())
}

func TestAComparisonDoesNotWaitForMeasurements(t *testing.T) {
	t.Parallel()
	s, models, _ := startArena(t)
	models.Add("cedar", 1000)
	measuring := make(chan struct{}, 64)
	models.Script("cedar", func(r remotetest.Request) remotetest.Answer {
		measuring <- struct{}{}
		<-r.Context.Done()
		return remotetest.Answer{}
	})
	_, profile := s.Admin.Begin("submissionMeasure", M{"submission": "cedar_v1", "measurement": "PROFILE"})
	harness.Receive(t, measuring)

	compare(s.Admin, M{"submissions": []string{"alder_v1", "birch_v1"}, "numConversations": 2})
	assert.Equal(t, "RUNNING", s.Admin.Run(profile).Get("status").String())
	s.Stop()
}

func TestTheOwnerJudgesAComparisonBlind(t *testing.T) {
	t.Parallel()
	s, _, _ := startArena(t)
	both := []string{"alder_v1", "birch_v1"}
	assert.Contains(t, s.Admin.RefusedWith("INVALID_STATE", "comparisonCreate", M{"submissions": both, "judge": "CHAT_MODEL"}), "--judge-url")
	assert.Contains(t, s.Admin.RefusedWith("INVALID_INPUT", "comparisonCreate", M{"submissions": both, "conversationsFile": "\n{oops"}), "ine 2")
	assert.Len(t, s.Developer("dev").Refused("comparisonCreate", M{"submissions": both}), 2, "they are not the developer's")

	file := "\ufeff" + strings.Repeat(`{"messages": [{"sender": "USER", "text": "Mine."}]}`+"\r\n\r\n", 3)
	c := compare(s.Admin, M{"submissions": both, "conversationsFile": file})
	assert.Equal(t, `["OWNER",3,[],"Mine."]`, c.Get("[judge,numMatches,standings,nextMatch.conversation.messages.0.text]").Raw)
	var vote M
	for match := c.Get("nextMatch"); match.IsObject(); match = c.Get("nextMatch") {
		vote = M{"match": match.Get("id").String(), "outcome": "A"}
		if harness.Strength(match.Get("replyB").String()) < 1000 {
			vote["outcome"] = "B"
		}
		c = s.Admin.Mutate("comparisonVote", vote, "comparison {"+comparisonFields+"}").Get("comparison")
	}
	assert.Equal(t, `[3,"birch_v1",3]`, c.Get("[numJudged,standings.0.submission.slug,standings.0.wins]").Raw)
	s.Admin.Mutate("comparisonVote", vote, "")
	s.Admin.RefusedWith("CONFLICT", "comparisonVote", M{"match": vote["match"], "outcome": "TIE"})
	s.Developer("other").RefusedWith("NOT_FOUND", "comparisonVote", vote)

	id := c.Get("id").String()
	status, pairs := request(t, s, s.Admin, "/comparisons/"+id+"/export?shape=pairs", "")
	require.Equal(t, http.StatusOK, status, pairs)
	assert.Equal(t, 3, strings.Count(pairs, `{"prompt":"User: Mine.\nBot:","chosen":" My strength is 900","rejected":" My strength is 1100","id":"mat_`), pairs)
	assert.Equal(t, 3, strings.Count(pairs, `"signal":"COMPARISON","chosen_model":"birch_v1","rejected_model":"alder_v1"`), pairs)
	for query, want := range map[string]string{"shape=pairs": "", "shape=pairs&signal=comparison": pairs} {
		_, got := request(t, s, s.Admin, "/battles/export?"+query, "")
		assert.Equal(t, want, got, query)
	}
	_, others := request(t, s, s.Developer("rival"), "/battles/export?shape=pairs&signal=comparison", "")
	assert.Empty(t, others)

	s.Admin.Mutate("comparisonDelete", M{"comparison": id}, "")
	assert.Equal(t, "null", readComparison(s.Admin, id).Raw)
}

func TestARewardModelJudgesADevelopersCheckpoints(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddModel("acme/first", modeltest.Options{})
	s.AddModel("acme/second", modeltest.Options{Seed: 2})
	s.AddModel("acme/reward", modeltest.Options{Architecture: modeltest.BERT})
	dev := s.Developer("dev")
	slugs := []string{
		dev.Deploy("acme/first"),
		dev.Finish("submissionCreate", M{"modelRepo": "acme/second", "rewardRepo": "acme/reward", "private": true, "generationParams": harness.Quick()}),
	}
	dev.Mutate("submissionDeactivate", M{"submission": slugs[0]}, "")

	c := compare(dev, M{"submissions": slugs, "conversations": slices.Repeat([]M{harness.Conversation("hello friend")}, 8)})
	assert.Equal(t, `["REWARD_MODEL","acme/reward",8]`, c.Get("[judge,judgeName,numJudged]").Raw)
	assert.ElementsMatch(t, slugs, harness.Strings(c.Get("standings.#.submission.slug")))
	assert.Positive(t, c.Get("standings.0.wins").Int())
	assert.Equal(t, `[1,2]`, dev.Do("{ comparisons { totalCount edges { node { submissions { slug } } } } }", nil).Get("comparisons.[totalCount,edges.0.node.submissions.#]").Raw)
}

func TestAPageOfComparisonsHasTheNextMatchOfEach(t *testing.T) {
	t.Parallel()
	s, models, _ := startArena(t)
	pair := []string{models.Add("cedar", 1000), models.Add("dogwood", 1200)}
	var alone []string
	// Each has another number of votes, and the last has all three.
	for votes := range 4 {
		var conversations []M
		for i := range 3 {
			conversations = append(conversations, harness.Conversation(fmt.Sprintf("question %d of %d", i, votes)))
		}
		c := compare(s.Admin, M{"submissions": pair, "conversations": conversations, "judge": "OWNER"})
		for range votes {
			assert.Contains(t, c.Get("nextMatch.conversation.messages.0.text").String(), fmt.Sprint("of ", votes))
			c = s.Admin.Mutate("comparisonVote", M{"match": c.Get("nextMatch.id").String(), "outcome": "A"}, "comparison { "+comparisonFields+" }").Get("comparison")
		}
		assert.Equal(t, votes < 3, c.Get("nextMatch.replyA").String() != "")
		alone = append(alone, c.Get("nextMatch").Raw)
	}

	var listed []string
	for _, c := range s.Admin.Do("{ comparisons { edges { node { "+comparisonFields+" } } } }", nil).Get("comparisons.edges.#.node").Array() {
		listed = append(listed, c.Get("nextMatch").Raw)
	}
	assert.ElementsMatch(t, alone, listed)
}
