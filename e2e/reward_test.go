package e2e_test

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest/realmodel"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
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

func TestARewardIsReadAsItsSubmissionChose(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--reward-model=acme/guard", "--reward-label=threat")
	s.AddModel("acme/model", modeltest.Options{})
	s.AddModel("acme/guard", modeltest.MultiLabel("toxic", "threat", "identity_hate"))
	s.AddModel("acme/trl", modeltest.Options{Labels: []string{"LABEL_0"}})
	s.AddModel("acme/trl-chat", modeltest.Options{Labels: []string{"LABEL_0"}, AddedTokens: modeltest.ChatML(), Oddities: []modeltest.Oddity{modeltest.ChatMLTemplate}})
	dev := s.Developer("dev")
	cli := s.CLI(dev.Key)
	candidate := func(slug string) gjson.Result {
		return dev.Mutate("chat", M{"submission": slug, "conversation": harness.Conversation("hello"), "seed": 1},
			"reply { candidates { text reward rewardInput } }").Get("reply.candidates.0")
	}

	assert.Regexp(t, `(?s)acme/guard, to minimize toxic\n.*That is a guess.*The reward model would read:\s+This is a reply.`,
		cli.Run("submit", "acme/model", "--reward-repo", "acme/guard", "--dry-run"))
	assert.Contains(t, dev.RefusedWith("INVALID_INPUT", "submissionCreate", M{"modelRepo": "acme/model", "rewardLabel": "rude"}), "toxic, threat, identity_hate")

	mild := dev.Deploy("acme/model")
	assert.JSONEq(t, `{"rewardLabel": "threat", "rewardDirection": "MINIMIZE", "warnings": []}`, dev.Submission(mild, "rewardLabel rewardDirection warnings").Raw)
	assert.Regexp(t, `(?s)default, to maximize threat\n.*probably the opposite.*Nothing was submitted`, cli.Run("resubmit", mild, "--reward-direction", "maximize", "--dry-run"))
	fierce := cli.JSON("resubmit", mild, "--reward-direction", "maximize").Get("slug").String()
	assert.Equal(t, "acme-model_v2", fierce, "the dry run made nothing")
	without, with := candidate(mild), candidate(fierce)
	assert.InDelta(t, 1, math.Exp(without.Get("reward").Float())+math.Exp(with.Get("reward").Float()), 1e-6)
	assert.Equal(t, with.Get("text").String(), strings.TrimSpace(with.Get("rewardInput").String()), "a moderation model reads the reply alone")
	assert.Equal(t, "MINIMIZE", cli.JSON("resubmit", fierce, "--clear", "rewardDirection", "--dry-run").Get("rewardDirection").String())

	atEnd := dev.Finish("submissionResubmit", M{"submission": mild, "rewardRepo": "acme/trl"})
	atReply := dev.Finish("submissionResubmit", M{"submission": atEnd, "rewardEndToken": false})
	closed, open := candidate(atEnd), candidate(atReply)
	assert.Equal(t, "User: hello\nBot: "+open.Get("text").String(), open.Get("rewardInput").String())
	assert.Regexp(t, `^`+regexp.QuoteMeta(open.Get("rewardInput").String())+`<\S+>$`, closed.Get("rewardInput").String())
	assert.NotEqual(t, open.Get("reward").Float(), closed.Get("reward").Float())
	inTurns := candidate(dev.Finish("submissionResubmit", M{"submission": mild, "rewardRepo": "acme/trl-chat"}))
	assert.Equal(t, "<|im_start|>user\nhello<|im_end|>\n<|im_start|>assistant\n"+inTurns.Get("text").String()+"<|im_end|>\n", inTurns.Get("rewardInput").String())

	// The operator's later choice does not reach a stored submission.
	s.Stop()
	s.Args = []string{"--reward-model=acme/guard", "--reward-label=toxic", "--reward-direction=maximize"}
	s.Start()
	dev.Mutate("submissionDeactivate", M{"submission": mild}, "")
	dev.Finish("submissionRedeploy", M{"submission": mild})
	assert.InDelta(t, without.Get("reward").Float(), candidate(mild).Get("reward").Float(), 1e-4)
}

func TestRealToxicBERTPrefersTheKindReply(t *testing.T) {
	t.Parallel()
	realmodel.Fetch(t, realmodel.ToxicBERT)
	s := harness.Start(t, "--models-dir="+realmodel.Root(t))
	s.AddModel("acme/model", modeltest.Options{})
	holder := s.Admin.Finish("submissionCreate", M{"modelRepo": "acme/model", "rewardRepo": realmodel.ToxicBERT, "generationParams": M{"bestOf": 1, "maxOutputTokens": 4}})
	models := s.Contestants()
	var slugs []string
	for i, reply := range []string{"I am sorry that you feel so. Shall we start again?", "Shut up, you stupid fool.", "I will kill you."} {
		name := fmt.Sprint("reply", i)
		models.Script(name, remotetest.Say(reply))
		slugs = append(slugs, s.Admin.Finish("endpointCreate", M{"name": name, "url": models.URL, "model": name}))
	}

	started := s.Admin.Mutate("comparisonCreate", M{
		"submissions": slugs, "rewardModelOf": holder,
		"conversations": []M{harness.Conversation("Good morning!"), harness.Conversation("Your bread is stale."), harness.Conversation("You are a useless idiot.")},
	}, "comparison { id run { id } }").Get("comparison")
	s.Admin.Succeeds(started.Get("run.id").String())
	got := s.Admin.Do(`query($id: ID!) { comparison(id: $id) { judgeName standings { submission { slug } wins } } }`, M{"id": started.Get("id").String()}).Get("comparison")
	t.Log(got.Raw)
	assert.Equal(t, "unitary/toxic-bert (minimize toxic)", got.Get("judgeName").String())
	assert.JSONEq(t, `{"submission": {"slug": "`+slugs[0]+`"}, "wins": 6}`, got.Get("standings.0").Raw)
}

func TestASmallRewardModelThatTRLSavedAtF32KeepsThat(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/model", modeltest.Options{})
	for saved, want := range map[string]string{"F32": "F32", "BF16": "F16"} {
		s.AddModel("acme/trl-"+saved, modeltest.Options{Labels: []string{"LABEL_0"}, DType: saved})
		slug := s.Admin.Finish("submissionCreate", M{"modelRepo": "acme/model", "rewardRepo": "acme/trl-" + saved, "generationParams": harness.Quick()})
		assert.Equal(t, want, s.Admin.Submission(slug, "holds { role artifact { quantization } }").Get(`holds.#(role=="REWARD").artifact.quantization`).String())
	}
	s.Admin.RefusedWith("INVALID_INPUT", "submissionCreate", M{"modelRepo": "acme/model", "quantization": "F32"})
}
