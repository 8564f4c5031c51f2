package api_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

func TestADisabledAccountLosesItsKeysTokensAndSubscriptions(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	slug, app := greeter(t, s, "greeter"), s.Account("app", "FRONTEND")
	token := app.Token("ann")
	clients := []*harness.Client{app, s.Client(app.Mutate("apiKeyCreate", M{}, "apiKey").Get("apiKey").String()), token}
	var sockets []socket
	for _, c := range clients {
		sockets = append(sockets, open(t, s, c.Key))
	}
	events := app.SubscribeSSE(statusOf, M{"slug": slug})
	events.Next()

	s.Admin.Mutate("developerDisable", M{"developer": "app"}, "")
	refusedFor(t, harness.Receive(t, events.Responses), "UNAUTHENTICATED", "disabled")
	for i, c := range clients {
		sockets[i].closes(4403, "disabled")
		assert.Equal(t, http.StatusUnauthorized, c.Fetch("GET", "/v1/models", "").Status)
	}
	s.Admin.Mutate("developerEnable", M{"developer": "app"}, "")
	for _, c := range clients {
		assert.Equal(t, greeting, c.Chat(slug, "hello").Get("text").String())
	}

	ws := open(t, s, token.Key)
	s.Admin.Mutate("developerSetRole", M{"developer": "app", "role": "DEVELOPER"}, "")
	ws.closes(4403, "no longer an app's")
	assert.Equal(t, "DEVELOPER", app.Do("{ viewer { role } }", nil).Get("viewer.role").String())
}

func TestSubmissionsAreHandedOnWithTheirRunsAndWithoutTheirTokens(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--max-live=1")
	ada, bob := s.Developer("ada"), s.Developer("bob")
	slug, run := submitGated(s, ada)
	bob.Finish("submissionCreate", M{"modelRepo": "acme/gated", "hubToken": bobsToken, "private": true, "generationParams": harness.Quick(), "idempotencyKey": "first"})
	s.Account("app", "FRONTEND")
	for to, code := range map[string]string{"ada": "INVALID_INPUT", "app": "INVALID_STATE", "nobody": "NOT_FOUND"} {
		s.Admin.RefusedWith(code, "submissionsTransfer", M{"from": "ada", "to": to})
	}
	watching := ada.Subscribe(statusOf, M{"slug": slug})
	watching.Next()

	assert.EqualValues(t, 1, s.Admin.Mutate("submissionsTransfer", M{"from": "ada", "to": "bob"}, "numSubmissions").Get("numSubmissions").Int())
	assert.Equal(t, "null", ada.Submission(slug, "id").Raw)
	assert.Equal(t, "null", ada.Run(run).Raw)
	bob.Succeeds(run)
	assert.NotEmpty(t, bob.Chat(slug, "hello").Get("modelInput").String())
	bob.Mutate("submissionDeactivate", M{"submission": slug}, "")
	assert.Empty(t, watching.All())
	assert.Equal(t, "REPO_GATED", bob.Refused("submissionResubmit", M{"submission": slug})[0].Get("code").String())
}
