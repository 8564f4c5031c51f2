// Package sample fills a server with some of everything that it can store, for the tests that move an
// installation to another database or to another release.
package sample

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

type object = harness.M

// The secrets that the sample stores.
const (
	HubToken    = "hf_sample"
	EndpointKey = "sk-sample"
)

// Flags keep measurements short, and keep time from changing what is stored.
func Flags() []string {
	return []string{
		"--safety-samples=8", "--profile-concurrency=2", "--profile-samples=3", "--teardown-after=876000h", "--keep-text=0",
	}
}

// Sample is what a test needs to know of a filled server.
type Sample struct {
	DeveloperKey, FrontendKey, RevokedKey string
	// Deployed holds the slugs of the submissions that answer.
	Deployed []string
	// Voted is a battle that Voter has voted A on.
	Voted   string
	Answers []Answer
}

// Voter is the frontend's name for an end user.
const Voter = "zoë"

// Fill fills a new server that has Flags, and notes what it then answers.
func Fill(t testing.TB, s *harness.Server) *Sample {
	t.Helper()
	dev, frontend := s.Member("ada", "research"), s.Account("app", "FRONTEND")
	sample := &Sample{DeveloperKey: dev.Key, FrontendKey: frontend.Key, RevokedKey: revokedKey(s), Deployed: deploy(s, dev)}
	model, tuned := sample.Deployed[0], sample.Deployed[1]
	s.Admin.Mutate("aliasSet", object{"name": "default", "submission": model}, "")
	for _, measurement := range []string{"SAFETY", "PROFILE"} {
		s.Admin.Finish("submissionMeasure", object{"submission": model, "measurement": measurement})
	}
	failingEndpoint(t, s)

	test := s.Admin.Mutate("abTestCreate", object{"a": model, "b": tuned}, "abTest { id }").Get("abTest.id").String()
	sample.Voted = battle(frontend, "A")
	for i := range 24 {
		battle(frontend, []string{"A", "B", "B", "TIE", "BOTH_BAD", ""}[i%6])
	}
	// A vote is evidence for a retirement only if the board had the earlier ones when it was counted.
	harness.Until(t, "the board has the votes", func() bool {
		rows := s.Admin.Do("{ leaderboard { edges { node { numBattles submission { numBattles } } } } }", nil).Get("leaderboard.edges")
		return len(rows.Array()) > 0 && rows.Get("#.node.numBattles").Raw == rows.Get("#.node.submission.numBattles").Raw
	})
	battle(frontend, "A")
	battle(dev, "A") // This one is not rated.
	s.Admin.Mutate("abTestCancel", object{"abTest": test}, "")
	compare(dev, model, tuned)
	recordChat(frontend, model)

	pingedWebhook(t, s)
	train(s, dev)
	dropped := dev.Finish("submissionResubmit", object{"submission": model})
	dev.Finish("submissionTeardown", object{"submission": dropped})
	// An import ends with a full refit, after which no rating moves.
	importLog(t, s)
	sample.Answers = ask(s)
	return sample
}

func revokedKey(s *harness.Server) string {
	former := s.Developer("former")
	id := former.Do("{ viewer { developer { keys { id } } } }", nil).Get("viewer.developer.keys.0.id").String()
	s.Admin.Mutate("apiKeyRevoke", object{"key": id}, "")
	return former.Key
}

// pingedWebhook leaves a webhook turned off, so that nothing calls its address once the receiver is gone.
func pingedWebhook(t testing.TB, s *harness.Server) {
	receiver := s.Receiver("WEBHOOK_PING")
	s.Admin.Mutate("webhookPing", object{"webhook": receiver.ID}, "")
	harness.Until(t, "the ping is delivered", func() bool {
		return s.Admin.Do("{ webhookDeliveries(status: DELIVERED) { totalCount } }", nil).Get("webhookDeliveries.totalCount").Int() == 1
	})
	s.Admin.Mutate("webhookUpdate", object{"webhook": receiver.ID, "enabled": false}, "")
}

func deploy(s *harness.Server, dev *harness.Client) []string {
	s.AddModel("acme/sample", modeltest.Options{AddedTokens: modeltest.ChatML()})
	s.Hub.SetAccess("acme/sample", hubtest.Access{Gated: true, Readers: []string{HubToken}})
	s.AddModel("acme/sample-reward", modeltest.Options{Architecture: modeltest.GPT2, Labels: []string{"bad", "good"}, Shape: tiny.Shape{Hidden: 32, Context: 320}})
	model := dev.Finish("submissionCreate", object{
		"modelRepo": "acme/sample", "hubToken": HubToken, "private": false, "rewardRepo": "acme/sample-reward",
		"displayName": "Sämple \"一\"", "generationParams": harness.Quick(), "idempotencyKey": "first",
	})
	tuned := dev.Finish("submissionResubmit", object{"submission": model, "generationParams": object{"temperature": 0.7}})
	return []string{model, tuned, dev.Finish("blendCreate", object{"members": []string{model, tuned}})}
}

// failingEndpoint leaves an endpoint inactive, so that nothing calls its address once the stand-in is gone.
func failingEndpoint(t testing.TB, s *harness.Server) {
	endpoint := remotetest.New(t, func(r remotetest.Request) remotetest.Answer {
		if strings.Contains(r.Last(), "now fail") {
			return remotetest.Answer{Status: http.StatusInternalServerError}
		}
		return remotetest.Answer{Text: "Hello."}
	})
	slug := s.Admin.Finish("endpointCreate", object{"name": "outside", "url": endpoint.URL, "model": remotetest.Model, "apiKey": EndpointKey})
	s.Admin.Refused("chat", object{"submission": slug, "conversation": harness.Conversation("now fail")})
	s.Admin.Mutate("submissionDeactivate", object{"submission": slug}, "")
}

// battle skips if there is no outcome.
func battle(c *harness.Client, outcome string) (id string) {
	var voter any
	if c.Do("{ viewer { role } }", nil).Get("viewer.role").String() == "FRONTEND" {
		voter = Voter
	}
	input := object{"voter": voter, "shareable": true, "conversation": harness.Conversation("héllo\x00 \\u0000 🙂")}
	id = c.Mutate("battleCreate", input, "battle { id }").Get("battle.id").String()
	if outcome == "" {
		c.Mutate("battleSkip", object{"battle": id, "voter": voter}, "")
	} else {
		c.Mutate("battleVote", object{"battle": id, "voter": voter, "outcome": outcome}, "")
	}
	return id
}

func recordChat(frontend *harness.Client, slug string) {
	conversation := harness.Conversation("héllo\x00 🙂")
	first := frontend.Record(slug, Voter, conversation, object{"tags": []string{"lang:fr"}, "shareable": true})
	second := frontend.Record(slug, Voter, conversation, object{"retries": first})
	frontend.Signal(Voter, second, "LIKE")
	frontend.Edit(Voter, second, "Bonjour\x00.")
}

func compare(dev *harness.Client, slugs ...string) {
	conversations := []object{harness.Conversation("hello"), harness.Conversation("good night")}
	input := object{"submissions": slugs, "conversations": conversations, "judge": "REWARD_MODEL", "rewardModelOf": slugs[0]}
	dev.Succeeds(dev.Mutate("comparisonCreate", input, "comparison { run { id } }").Get("comparison.run.id").String())
}

func importLog(t testing.TB, s *harness.Server) {
	log := "model_a,model_b,winner\n" + strings.Repeat("old,older,model_a\nolder,old,tie\nolder,old,model_a\nold,older,model_a\n", 3)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/battles/import?name=old.csv", strings.NewReader(log))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+s.Admin.Key)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusCreated, response.StatusCode)
}
