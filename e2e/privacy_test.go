package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

func TestADeveloperCannotReadAnothersLogs(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/model", modeltest.Options{})
	owner := s.Developer("owner")
	slug, run := owner.Begin("submissionCreate", M{"modelRepo": "acme/model", "generationParams": harness.Quick()})
	owner.Succeeds(run)
	const guarded = `{ formatter { botTemplate } warnings runs { id } holds { role } statusChanges { to } recentFailures { cause } developer { role keys { id } } }`
	const paths = `query($run: ID!, $slug: String!, $id: ID!) {
		run(id: $run) { events { message } }
		node(id: $run) { id }
		runs { totalCount }
		submission(slug: $slug) ` + guarded + `
		viaNode: node(id: $id) { ... on Submission ` + guarded + ` }
		submissions { edges { node ` + guarded + ` } }
	}`
	variables := M{"run": run, "slug": slug, "id": owner.Submission(slug, "id").Get("id").String()}
	assert.NotContains(t, strings.ReplaceAll(owner.Do(paths, variables).Raw, `"message":null`, ""), "null")

	const nothing = `{"formatter": null, "warnings": null, "runs": null, "holds": null, "statusChanges": null, "recentFailures": null, "developer": {"role": null, "keys": null}}`
	other := s.Developer("other")
	assert.JSONEq(t, `{"run": null, "node": null, "runs": {"totalCount": 0}, "submission": `+nothing+`, "viaNode": `+nothing+`,
		"submissions": {"edges": [{"node": `+nothing+`}]}}`, other.Do(paths, variables).Raw)

	for _, stranger := range []*harness.Client{other, s.Account("app", "FRONTEND"), s.Client("")} {
		for _, stream := range []*harness.Stream{stranger.Events(run, ""), stranger.SubscribeSSE(harness.RunEvents, M{"run": run})} {
			response := harness.Receive(t, stream.Responses)
			assert.NotEmpty(t, response.Get("errors").Array())
			assert.False(t, response.Get("data.runEvents.cursor").Exists())
		}
		stranger.Refused("runCancel", M{"run": run})
		stranger.Refused("submissionResubmit", M{"submission": slug})
		stranger.Refused("submissionTeardown", M{"submission": slug})
	}
	reply := other.Chat(slug, "hello")
	assert.NotEmpty(t, reply.Get("text").String())
	assert.Equal(t, `[null,null,null]`, reply.Get("[modelInput,candidates,speaker]").Raw)
}

func TestAPrivateRepoIsNotReachedThroughAnothersArtifact(t *testing.T) {
	t.Parallel()
	const token, operators = "hf_ownersecrettoken", "hf_operatorsecrettoken"
	s := harness.Start(t, "--hub-token="+operators)
	s.AddModel("acme/public", modeltest.Options{})
	s.AddModel("acme/secret", modeltest.Options{Seed: 1})
	s.AddModel("acme/secret-reward", modeltest.Options{Architecture: modeltest.BERT})
	for _, repo := range []string{"acme/secret", "acme/secret-reward"} {
		s.Hub.SetAccess(repo, hubtest.Access{Private: true, Readers: []string{token, operators}})
	}
	s.Hub.AddTokens("hf_stranger")
	owner, other := s.Developer("owner"), s.Developer("other")
	slug, run := owner.Begin("submissionCreate", M{
		"modelRepo": "acme/secret", "rewardRepo": "acme/secret-reward", "hubToken": token, "generationParams": harness.Quick(),
	})
	log := strings.Join(raws(owner.Events(run, "").All()), "")
	own := owner.Submission(slug, "status private revision holds { artifact { id } }")
	require.Equal(t, "DEPLOYED", own.Get("status").String())
	assert.True(t, own.Get("private").Bool())

	for _, input := range []M{
		{"modelRepo": "acme/secret"},
		{"modelRepo": "acme/secret", "revision": own.Get("revision").String(), "hubToken": "hf_stranger"},
		{"modelRepo": "acme/public", "rewardRepo": "acme/secret-reward"},
	} {
		other.RefusedWith("REPO_NOT_FOUND", "submissionCreate", input)
		other.RefusedWith("REPO_NOT_FOUND", "submissionCheck", input)
	}
	mine := other.Deploy("acme/public")
	other.RefusedWith("REPO_NOT_FOUND", "submissionResubmit", M{"submission": mine, "modelRepo": "acme/secret"})
	other.RefusedWith("NOT_FOUND", "blendCreate", M{"members": []string{mine, slug}})
	other.RefusedWith("NOT_FOUND", "chat", M{"submission": slug, "conversation": harness.Conversation("hello")})
	assert.Equal(t, "null", other.Submission(slug, "slug").Raw)
	assert.Equal(t, "null", other.Do(`query($id: ID!) { node(id: $id) { id } }`, M{"id": own.Get("holds.0.artifact.id").String()}).Get("node").Raw)

	// Publishing shows the submission, and opens its repo to nobody.
	owner.Mutate("submissionPublish", M{"submission": slug}, "")
	assert.NotEmpty(t, other.Chat(slug, "hello").Get("text").String())
	other.RefusedWith("REPO_NOT_FOUND", "submissionCreate", M{"modelRepo": "acme/secret"})
	s.Admin.Deploy("acme/secret")

	// The owner's own access is proven again each time.
	owner.Finish("submissionResubmit", M{"submission": slug})
	owner.Mutate("submissionDeactivate", M{"submission": slug}, "")
	s.Hub.SetAccess("acme/secret", hubtest.Access{Private: true, Readers: []string{"hf_renewed"}})
	s.Hub.SetAccess("acme/secret-reward", hubtest.Access{Private: true, Readers: []string{token, "hf_renewed"}})
	owner.RefusedWith("REPO_NOT_FOUND", "submissionResubmit", M{"submission": slug})
	owner.RefusedWith("REPO_NOT_FOUND", "submissionRedeploy", M{"submission": slug})
	owner.Finish("submissionRedeploy", M{"submission": slug, "hubToken": "hf_renewed"})

	kept := log + s.Log()
	for _, pid := range s.Engines() {
		environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		kept += string(environment)
	}
	s.Kill()
	files, err := filepath.Glob(filepath.Join(s.Data, "tiltyard.db*"))
	require.NoError(t, err)
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		kept += string(content)
	}
	for _, secret := range []string{token, operators, "hf_renewed", owner.Key, harness.AdminKey} {
		assert.False(t, strings.Contains(kept, secret), "%s is kept in the clear", secret) //nolint:testifylint // NotContains would print the database.
	}
}
