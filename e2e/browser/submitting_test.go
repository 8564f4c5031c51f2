//go:build browser

package browser_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func TestFormsKeepWhatWasTypedAndShowEveryFailure(t *testing.T) {
	t.Parallel()
	// With no time for checks at submit, the run makes them, and is canceled while it waits for the Hub.
	s := harness.Start(t, "--check-timeout=1ms")
	s.AddModel(repo, modeltest.Options{AddedTokens: modeltest.ChatML(), Oddities: []modeltest.Oddity{modeltest.ChatMLTemplate}})
	dev := s.Developer("ada")
	fault, holder := hubtest.Hold(0)
	s.Hub.Script(repo, "config.json", fault.OnPeeks())
	canceled, run := dev.Begin("submissionCreate", M{"modelRepo": repo, "generationParams": harness.Quick()})
	dev.Mutate("runCancel", M{"run": run}, "")
	holder.Release()
	// The dry runs of the script need the usual time.
	s.Stop()
	s.Args = nil
	s.Start()

	endpoint := remotetest.New(t, func(r remotetest.Request) remotetest.Answer {
		if r.Key != "sk-right" {
			return remotetest.Answer{Status: http.StatusUnauthorized, Body: `{"error": {"message": "Incorrect API key provided."}}`}
		}
		return remotetest.Answer{Text: "Hello."}
	})

	drive(t, s, "forms.js", M{"key": dev.Key, "canceled": canceled, "endpointURL": endpoint.URL}, cues{
		"no endpoint is stored": func() {
			assert.Zero(t, s.Admin.Do(`{ submissions(where: { kindIn: [ENDPOINT] }) { totalCount } }`, nil).Get("submissions.totalCount").Int())
		},
	})
}

func TestTheListAndASubmissionsPageFollowEveryChange(t *testing.T) {
	t.Parallel()
	const longRepo = "HuggingFaceTB/SmolLM2-135M-Instruct"
	s := harness.Start(t, "--board-interval=50ms", "--profile-samples=2", "--profile-concurrency=2")
	s.AddModel(longRepo, modeltest.Options{})
	dev := s.Developer("ada")
	slug := dev.Finish("submissionCreate", M{
		"modelRepo": longRepo, "modelName": "Pocket", "displayName": "First try", "private": true, "generationParams": harness.Quick(),
	})
	other := enter(t, s, "rival", "Rival", remotetest.Say("Hello."))

	drive(t, s, "live.js", M{"key": dev.Key, "slug": slug}, cues{
		"publish":              func() { dev.Mutate("submissionPublish", M{"submission": slug}, "") },
		"set an alias":         func() { s.Admin.Mutate("aliasSet", M{"name": "production", "submission": slug}, "") },
		"profile":              func() { dev.Finish("submissionMeasure", M{"submission": slug, "measurement": "PROFILE"}) },
		"deactivate the other": func() { s.Admin.Mutate("submissionDeactivate", M{"submission": other}, "") },
	})
}
