package e2e_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest/realmodel"
)

func TestARewardModelPicksTheReply(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--reward-model=acme/distilbert")
	s.AddModel("acme/model", modeltest.Options{})
	s.AddModel("acme/gpt2", modeltest.Options{Architecture: modeltest.GPT2, Labels: []string{"score"}})
	s.AddModel("acme/bert", modeltest.Options{Architecture: modeltest.BERT})
	s.AddModel("acme/distilbert", modeltest.Options{Architecture: modeltest.DistilBERT})
	dev := s.Developer("dev")

	// With one seed all submissions draw the same candidates, and differ in their scores alone.
	texts, scores := map[string]bool{}, map[string]bool{}
	for _, c := range []struct {
		input       M
		rewardModel string
	}{
		{M{}, "default"},
		{M{"rewardRepo": "likelihood"}, "likelihood"},
		{M{"rewardRepo": "acme/bert"}, "acme/bert"},
		{M{"rewardRepo": "acme/gpt2"}, "acme/gpt2"},
		{M{"rewardRepo": "acme/gpt2", "rewardFormatter": M{"userTemplate": "the queen say {message} "}}, "acme/gpt2"},
	} {
		c.input["modelRepo"], c.input["generationParams"] = "acme/model", M{"maxOutputTokens": 6}
		slug := dev.Finish("submissionCreate", c.input)
		assert.Equal(t, c.rewardModel, dev.Submission(slug, "rewardModel").Get("rewardModel").String())
		reply := dev.Mutate("chat", M{"submission": slug, "conversation": harness.Conversation("hello"), "seed": 1}, "reply { text candidates { text reward } }").Get("reply")
		assert.Equal(t, bestCandidate(reply).Get("text").String(), reply.Get("text").String())
		texts[reply.Get("candidates.#.text").Raw], scores[reply.Get("candidates.#.reward").Raw] = true, true
	}
	assert.Len(t, texts, 1)
	assert.Len(t, scores, 5)
	assert.Len(t, s.Engines(), 4)
}

func TestRealSentimentRewardMakesBestOfEightHappier(t *testing.T) {
	t.Parallel()
	realmodel.Fetch(t, realmodel.DistilGPT2)
	realmodel.Fetch(t, realmodel.SST2)
	s := harness.Start(t, "--models-dir="+realmodel.Root(t))
	// A reward is the log-probability of POSITIVE.
	positive := func(bestOf int) (mean float64) {
		slug := s.Admin.Finish("submissionCreate", M{
			"modelRepo": realmodel.DistilGPT2, "rewardRepo": realmodel.SST2, "generationParams": M{"bestOf": bestOf, "maxOutputTokens": 12},
			"rewardTokens": 32,
		})
		const replies = 12
		for seed := range replies {
			reply := s.Admin.Mutate("chat", M{"submission": slug, "conversation": harness.Conversation("What did you think of the film?"), "seed": seed},
				"reply { candidates { text reward } }").Get("reply")
			mean += math.Exp(bestCandidate(reply).Get("reward").Float()) / replies
		}
		return mean
	}
	one, eight := positive(1), positive(8)
	t.Logf("the mean probability of POSITIVE is %.3f at best-of-1 and %.3f at best-of-8", one, eight)
	assert.Greater(t, eight, one+0.15)
}
