package e2e_test

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func TestABlendDrawsItsMembersAndKeepsTheirEngines(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/llama", modeltest.Options{})
	s.AddModel("acme/gpt2", modeltest.Options{Architecture: modeltest.GPT2})
	dev := s.Developer("dev")
	members := []string{dev.Deploy("acme/llama"), dev.Deploy("acme/gpt2")}
	assert.Len(t, s.Developer("other").Refused("blendCreate", M{"members": members}), 2)
	dev.RefusedWith("OUT_OF_RANGE", "blendCreate", M{"members": members[:1]})
	dev.RefusedWith("INVALID_INPUT", "blendCreate", M{"members": []string{members[0], members[0]}})

	blend := dev.Finish("blendCreate", M{"members": members})
	assert.Regexp(t, `^blend_[a-z]{5}_\d{4}-\d\d-\d\d$`, blend)
	assert.JSONEq(t, `{"kind": "BLEND", "rankingGroup": "BLENDED", "languageModel": "acme-llama_v1,acme-gpt2_v1"}`, dev.Submission(blend, "kind rankingGroup languageModel").Raw)
	dev.RefusedWith("INVALID_INPUT", "blendCreate", M{"members": []string{blend, members[0]}})

	for _, member := range members {
		dev.Finish("submissionTeardown", M{"submission": member})
	}
	assert.Len(t, s.Engines(), 2)
	spoke := map[string]int{}
	for seed := range 40 {
		reply := dev.Mutate("chat", M{"submission": blend, "conversation": harness.Conversation("hello"), "seed": seed}, "reply { speaker { slug } }")
		spoke[reply.Get("reply.speaker.slug").String()]++
	}
	assert.Greater(t, spoke[members[0]], 10)
	assert.Greater(t, spoke[members[1]], 10)

	dev.Mutate("submissionDeactivate", M{"submission": blend}, "")
	dev.Finish("submissionRedeploy", M{"submission": blend})
	dev.Finish("submissionTeardown", M{"submission": blend})
	assert.Empty(t, s.Engines())
	assert.Empty(t, s.Files())
	assert.Len(t, dev.Refused("submissionRedeploy", M{"submission": blend}), 2, "both members are gone")
}

func TestAnEndpointNeedsNoRuntime(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	remote := remotetest.New(t, func(r remotetest.Request) remotetest.Answer {
		if down.Load() {
			return remotetest.Answer{Status: http.StatusInternalServerError}
		}
		return remotetest.Answer{Text: "You said " + r.Last()}
	})
	s := harness.Start(t, "--runtime=none", "--unhealthy-after=1ms")
	input := M{"name": "Far Model", "url": remote.URL, "model": "far", "apiKey": "sk-secret"}
	dev := s.Developer("dev")
	dev.RefusedWith("FORBIDDEN", "endpointCreate", input)
	dev.RefusedWith("UNAVAILABLE", "submissionCreate", M{"modelRepo": "acme/model"})
	assert.Len(t, s.Admin.Refused("endpointCreate", M{"name": " ", "url": "ftp://x", "model": "far", "generationParams": M{"bestOf": 2}}), 3)
	assert.Empty(t, remote.Requests())

	slug, run := s.Admin.Begin("endpointCreate", input)
	assert.Equal(t, "far-model_v1", slug)
	assert.Equal(t, "SKIPPED SKIPPED SKIPPED SKIPPED SKIPPED SUCCEEDED", stageStatuses(s.Admin.Succeeds(run)))
	assert.Equal(t, "You said hello", dev.Chat(slug, "hello").Get("text").String())
	assert.Equal(t, "sk-secret", remote.Requests()[0].Key)

	// The last two are never retired.
	others := s.Contestants()
	others.Add("alder", 1000)
	others.Add("birch", 1000)
	down.Store(true)
	for range 10 {
		assert.NotContains(t, dev.Refused("chat", M{"submission": slug, "conversation": harness.Conversation("hello")})[0].Raw, "127.0.0.1")
	}
	harness.Until(t, "it is retired", func() bool { return dev.Status(slug) == "INACTIVE" })
	history := s.Admin.Submission(slug, "statusChanges { reason } recentFailures { cause }")
	assert.Equal(t, "UNHEALTHY", history.Get("statusChanges.2.reason").String())
	assert.Len(t, history.Get("recentFailures").Array(), 10)

	_, run = s.Admin.Begin("submissionRedeploy", M{"submission": slug})
	assert.Equal(t, "FAILED", s.Admin.Await(run).Get("status").String())
	assert.EqualValues(t, 1, s.Admin.Submission(slug, "stressCheck { failures }").Get("stressCheck.failures").Int())
	down.Store(false)
	s.Admin.Finish("runRetry", M{"run": run})
	s.Admin.Finish("submissionTeardown", M{"submission": slug})
}

func TestAnAliasAnswersAndKeepsItsTarget(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	var slugs []string
	for _, text := range []string{"one", "two"} {
		slugs = append(slugs, s.Admin.Finish("endpointCreate", M{"name": text, "url": remotetest.New(t, remotetest.Say(text)).URL, "model": text}))
	}
	app := s.Account("app", "FRONTEND")
	app.RefusedWith("FORBIDDEN", "aliasSet", M{"name": "default", "submission": slugs[0]})
	s.Admin.RefusedWith("INVALID_INPUT", "aliasSet", M{"name": slugs[1], "submission": slugs[0]})

	s.Admin.Mutate("aliasSet", M{"name": "default", "submission": slugs[0]}, "")
	assert.Equal(t, "one", app.Chat("default", "hello").Get("text").String())
	assert.Contains(t, s.Admin.RefusedWith("INVALID_STATE", "submissionTeardown", M{"submission": slugs[0]}), "alias")

	s.Admin.Mutate("aliasSet", M{"name": "default", "submission": slugs[1]}, "")
	assert.Equal(t, "two", app.Chat("default", "hello").Get("text").String())
	s.Admin.Finish("submissionTeardown", M{"submission": slugs[0]})
	s.Admin.Mutate("aliasDelete", M{"name": "default"}, "")
	app.RefusedWith("NOT_FOUND", "chat", M{"submission": "default", "conversation": harness.Conversation("hello")})
}

func TestTheModelsFolderComesBeforeTheHub(t *testing.T) {
	t.Parallel()
	models := t.TempDir()
	require.NoError(t, modeltest.WriteTo(filepath.Join(models, "acme", "model"), modeltest.Options{Architecture: modeltest.Mistral, Shards: 3}))
	s := harness.Start(t, "--models-dir="+models)
	s.AddModel("acme/model", modeltest.Options{})
	dev := s.Developer("dev")
	first := dev.Submission(dev.Deploy("acme/model"), "modelArchitecture revision")
	assert.Equal(t, "MistralForCausalLM", first.Get("modelArchitecture").String())

	require.NoError(t, modeltest.WriteTo(filepath.Join(models, "acme", "model"), modeltest.Options{Architecture: modeltest.Mistral, Shards: 3, Seed: 1}))
	assert.NotEqual(t, first.Get("revision").String(), dev.Submission(dev.Deploy("acme/model"), "revision").Get("revision").String())
	assert.Len(t, s.Files(), 2)
}

func TestPeerLlamaServerDeploysAndChats(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("llama-server"); err != nil {
		t.Skip("needs llama-server on the PATH")
	}
	s := harness.Start(t, "--engine=llama-server")
	s.AddModel("acme/model", modeltest.Options{})
	s.AddModel("acme/reward", modeltest.Options{Architecture: modeltest.DistilBERT})
	slug := s.Admin.Finish("submissionCreate", M{"modelRepo": "acme/model", "rewardRepo": "acme/reward", "generationParams": M{"bestOf": 3, "maxOutputTokens": 8}})
	reply := s.Admin.Chat(slug, "hello")
	assert.NotEmpty(t, reply.Get("text").String())
	assert.Len(t, reply.Get("candidates").Array(), 3)
	assert.Contains(t, s.Admin.Do(`{ deployments { edges { node { manifest } } } }`, nil).Raw, "llama-server")
	require.Len(t, s.Engines(), 2)
	s.Kill()
	harness.Until(t, "no engine outlives the server", func() bool { return len(s.Engines()) == 0 })
}
