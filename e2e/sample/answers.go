package sample

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

// Answer is what the admin was told.
type Answer struct {
	Query string
	Data  json.RawMessage
}

var questions = []string{
	`{ developers(first: 20) { edges { node { id uid role createdAt keys { id createdAt revokedAt } } } } aliases { name submission { slug } } }`,
	`{ submissions(first: 20) { edges { node {
		id slug kind status createdAt private developer { uid } displayName modelRepo revision modelNumParameters quantization rewardModel
		generationParams { temperature bestOf stoppingWords } formatter { userTemplate } members { slug } holds { role artifact { id } }
		statusChanges { from to reason actor detail at } recentFailures { at code cause }
		stressCheck { meanSeconds } familyFriendly { score samples } profile { latencies { batchSize latencyMean } }
		numBattles numWins numTies unratedBattles { reason count } ratingHistory { at battles rating { value } }
	} } } }`,
	`{ runs(first: 20, where: {statusIn: [SUCCEEDED]}) { edges { node {
		id kind finishedAt stages { name status attempt seconds } events(first: 100) { cursor at kind stage status message progress { done unit } }
	} } } }`,
	`{ battles(first: 50) { edges { node {
		id status createdAt shareable conversation { messages { sender text } } replyA replyB outcome unratedReason
		submissionA { slug } submissionB { slug } memberA { slug } memberB { slug }
	} } } }`,
	`{ rewards(first: 5) { edges { node { id slug status numPairs accuracy { value } baselines { name } backbone { revision layers } file } } } }`,
	`{ recordedReplies(first: 10) { edges { node {
		id createdAt voter shareable tags chat retries conversation { messages { text } } text edit liked retried submission { feedback { likes { value low } } }
	} } } }`,
	`{ developer(uid: "ada") { team disabledAt } webhooks { id url events enabled } webhookDeliveries { edges { node { id payload status } } } }`,
	`{ leaderboard(first: 20, orderBy: {field: CREATED_AT}) { edges { node { rating { value low high } submission { slug } } } }
		arena { ratedBattles unratedBattles { reason count } } battleImports { id name sha256 battles } }`,
	`{ abTests(first: 5) { edges { node { id status aWins bWins ties a { slug } b { slug } } } }
		comparisons(first: 5) { edges { node { id judgeName numJudged standings { wins losses ties submission { slug } } } } } }`,
}

func ask(s *harness.Server) (answers []Answer) {
	for _, query := range questions {
		answers = append(answers, Answer{query, json.RawMessage(s.Admin.Do(query, nil).Raw)})
	}
	return answers
}

// AssertAnswers checks that a server answers as the filled one did. Connections may have newer rows at their start.
func (sample *Sample) AssertAnswers(t testing.TB, s *harness.Server) {
	t.Helper()
	for _, answer := range sample.Answers {
		assert.Empty(t, differences("", gjson.ParseBytes(answer.Data), s.Admin.Do(answer.Query, nil)))
	}
	assert.Contains(t, s.Client(sample.RevokedKey).Try("{ viewer { uid } }", nil).Raw, "UNAUTHENTICATED")
}

func differences(path string, want, got gjson.Result) (found []string) {
	grown := len(got.Array()) - len(want.Array())
	switch {
	case want.IsObject() && got.IsObject():
		for key, value := range want.Map() {
			found = append(found, differences(path+"."+key, value, got.Get(key))...)
		}
	case want.IsArray() && got.IsArray() && (grown == 0 || grown > 0 && strings.HasSuffix(path, ".edges")):
		for i, item := range got.Array()[grown:] {
			found = append(found, differences(fmt.Sprint(path, ".", i), want.Array()[i], item)...)
		}
	case want.Type == gjson.Null && strings.HasSuffix(path, ".familyFriendly"):
		// A run that was unfinished has filled it.
	case want.Type == gjson.Number && got.Type == gjson.Number && math.Abs(want.Float()-got.Float()) <= 1e-6*want.Float():
		// Each process fits the ratings anew.
	case want.Type != got.Type || want.String() != got.String():
		found = append(found, fmt.Sprintf("%s was %s and is %s", path, want.Raw, got.Raw))
	}
	return found
}

// AssertWorks goes on using the sample with its own keys, which changes it.
func (sample *Sample) AssertWorks(t testing.TB, s *harness.Server) {
	t.Helper()
	dev, frontend := s.Client(sample.DeveloperKey), s.Client(sample.FrontendKey)
	for _, slug := range sample.Deployed {
		assert.NotEmpty(t, dev.Chat(slug, "hello").Get("candidates.0.reward").Raw)
	}
	rated := func() int64 { return dev.Do("{ arena { ratedBattles } }", nil).Get("arena.ratedBattles").Int() }
	before := rated()
	frontend.Mutate("battleVote", object{"battle": sample.Voted, "voter": Voter, "outcome": "A"}, "")
	frontend.RefusedWith("CONFLICT", "battleVote", object{"battle": sample.Voted, "voter": Voter, "outcome": "B"})
	battle(frontend, "B")
	assert.Equal(t, before+1, rated())
}
