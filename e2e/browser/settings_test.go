//go:build browser

package browser_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func TestAnOwnTemplateAndAnEndpointAreResubmitted(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel(repo, modeltest.Options{AddedTokens: modeltest.ChatML(), Oddities: []modeltest.Oddity{modeltest.ChatMLTemplate}})
	endpoint := enter(t, s, "hosted", "Hosted", remotetest.Say("Hello."))

	drive(t, s, "settings.js", M{"endpoint": endpoint}, nil)

	const settings = "formatter { own truncateByMessage } generationParams { repetitionPenalty trimUnfinished stoppingWords }"
	for _, slug := range []string{"acme-tiny_v1", "acme-tiny_v2"} {
		assert.JSONEq(t, `{
			"formatter": {"own": true, "truncateByMessage": true},
			"generationParams": {"repetitionPenalty": 1.2, "trimUnfinished": false, "stoppingWords": []}
		}`, s.Admin.Submission(slug, settings).Raw)
	}
	assert.JSONEq(t, `{"displayName": "Hosted", "generationParams": {"temperature": 0.5, "stoppingWords": []}}`,
		s.Admin.Submission("hosted_v2", "displayName generationParams { temperature stoppingWords }").Raw)
}
