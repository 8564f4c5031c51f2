// Package e2e_test drives the real binary, with the real converter and engine, on tiny checkpoints.
package e2e_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

type M = harness.M

const weightsFile = "model.safetensors"

func stageStatuses(run gjson.Result) string {
	return strings.Join(harness.Strings(run.Get("stages.#.status")), " ")
}

// bestCandidate returns the highest-scoring candidate of a reply that has text, if any has.
func bestCandidate(reply gjson.Result) gjson.Result {
	return slices.MaxFunc(reply.Get("candidates").Array(), func(a, b gjson.Result) int {
		return cmp.Or(cmp.Compare(min(1, len(a.Get("text").String())), min(1, len(b.Get("text").String()))), cmp.Compare(a.Get("reward").Float(), b.Get("reward").Float()))
	})
}

const (
	allBuilt    = "SUCCEEDED SUCCEEDED SUCCEEDED SUCCEEDED SUCCEEDED SUCCEEDED"
	buildShared = "SKIPPED SKIPPED SKIPPED SUCCEEDED SUCCEEDED SUCCEEDED"
)

func TestARepoBecomesAModelThatAnswers(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	commit := s.AddModel("Acme/Tiny_Llama", modeltest.Options{AddedTokens: modeltest.ChatML()})
	dev := s.Developer("dev")

	slug, id := dev.Begin("submissionCreate", M{"modelRepo": "https://huggingface.co/Acme/Tiny_Llama", "formatter": nil, "generationParams": nil})
	assert.Equal(t, "acme-tiny-llama_v1", slug)
	run := dev.Succeeds(id)
	assert.Equal(t, []string{"DOWNLOAD", "QUANTIZE", "UPLOAD", "TEMPLATE", "DEPLOY", "STRESS_CHECK"}, harness.Strings(run.Get("stages.#.name")))
	assert.Equal(t, allBuilt, stageStatuses(run))

	assert.JSONEq(t, `{
		"status": "DEPLOYED", "kind": "BASIC", "modelName": "acme-tiny-llama_v1", "displayName": "acme-tiny-llama_v1",
		"modelGroup": "Acme/Tiny_Llama", "languageModel": "Acme/Tiny_Llama", "revision": "`+commit+`", "private": false,
		"modelArchitecture": "LlamaForCausalLM", "quantization": "Q8_0", "rewardModel": "likelihood", "rankingGroup": "SINGLE",
		"developer": {"uid": "dev"},
		"generationParams": {
			"temperature": 1, "topP": 1, "minP": 0, "topK": 40, "presencePenalty": 0, "frequencyPenalty": 0,
			"stoppingWords": ["\n"], "maxInputTokens": 1024, "bestOf": 8, "maxOutputTokens": 64
		},
		"stressCheck": {"requests": 5, "failures": 0},
		"statusChanges": [{"from": null, "to": "PENDING", "reason": "OWNER", "actor": "dev"}, {"from": "PENDING", "to": "DEPLOYED", "reason": "PIPELINE", "actor": null}]
	}`, dev.Submission(slug, `status kind modelName displayName modelGroup languageModel revision private modelArchitecture quantization
		rewardModel rankingGroup developer { uid } stressCheck { requests failures } statusChanges { from to reason actor }
		generationParams { temperature topP minP topK presencePenalty frequencyPenalty stoppingWords maxInputTokens bestOf maxOutputTokens }`).Raw)

	reply := dev.Chat(slug, "hello friend")
	assert.Contains(t, reply.Get("modelInput").String(), "<|im_start|>user\nUser: hello friend<|im_end|>")
	require.Len(t, reply.Get("candidates").Array(), 8)
	assert.NotEmpty(t, reply.Get("text").String())
	assert.Equal(t, bestCandidate(reply).Get("text").String(), reply.Get("text").String())

	seeded := func(seed int) string {
		return dev.Mutate("chat", M{"submission": slug, "conversation": harness.Conversation("hello"), "seed": seed}, "reply { text }").Raw
	}
	first := seeded(7)
	assert.Equal(t, first, seeded(7))
	assert.NotEqual(t, first, seeded(-8))

	s.Stop()
	assert.Empty(t, s.Engines())
}
