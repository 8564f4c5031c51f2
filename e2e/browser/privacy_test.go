//go:build browser

package browser_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func TestAResubmitStoresWhatItsFormShows(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel(repo, modeltest.Options{})
	s.AddModel("acme/secret", modeltest.Options{Seed: 1})
	s.Hub.SetAccess("acme/secret", hubtest.Access{Private: true, Readers: []string{"hf_ada"}})
	s.AddModel("acme/mood", modeltest.Options{Architecture: modeltest.BERT, Labels: []string{"negative", "positive"}})
	s.AddModel("acme/guard", modeltest.MultiLabel("toxic", "threat"))
	dev := s.Developer("ada")
	slug := dev.Finish("submissionCreate", M{
		"modelRepo": "acme/secret", "hubToken": "hf_ada", "quantization": "F16", "modelGroup": "mine", "rewardRepo": "acme/mood", "rewardLabel": "negative",
		"generationParams": M{"bestOf": 2, "maxOutputTokens": 6, "topK": 5, "stoppingWords": []string{"END"}}, "formatter": M{"userTemplate": "Guest: {message}\n"},
	})
	s.AddModel("acme/shown", modeltest.Options{})

	drive(t, s, "resubmit.js", M{"key": dev.Key, "slug": slug, "shown": dev.Deploy("acme/shown")}, nil)

	assert.JSONEq(t, `{
		"private": true, "quantization": "Q8_0", "modelGroup": "acme/tiny", "rewardLabel": "threat", "rewardDirection": "MINIMIZE",
		"generationParams": {"bestOf": 2, "topK": 40, "stoppingWords": []}, "formatter": {"userTemplate": "{user_name}: {message}\n"}
	}`, dev.Submission("acme-tiny_v1", `private quantization modelGroup rewardLabel rewardDirection
		generationParams { bestOf topK stoppingWords } formatter { userTemplate }`).Raw)
}

func TestUntickingTheSharingBoxHidesTheConversation(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	enter(t, s, "felix", "Felix", remotetest.Say("Meow."))
	enter(t, s, "rover", "Rover", func(remotetest.Request) remotetest.Answer {
		return remotetest.Answer{Text: "Woof and", FinishReason: "length"}
	})
	shared := func(want int) func() {
		return func() {
			assert.Len(t, s.Admin.Do(`{ battles { edges { cursor } } }`, nil).Get("battles.edges").Array(), want)
		}
	}

	drive(t, s, "sharing.js", M{"frontendKey": s.Account("app", "FRONTEND").Key}, cues{"none is shared": shared(0), "one is shared": shared(1)})
}
