package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

func TestATekkenModelReadsHindiAndThaiInAsManyTokensAsTransformersGives(t *testing.T) {
	t.Parallel()
	testdata := filepath.Join(harness.Root(t), "internal", "model", "agreement", "testdata")
	golden, err := os.ReadFile(filepath.Join(testdata, "golden", "mistral3.json"))
	require.NoError(t, err)
	want := gjson.GetBytes(golden, `cases.#(text%"नमस्ते*")`)
	require.True(t, want.Exists())
	text, tokens := want.Get("text").String(), want.Get("ids.#").Int()

	s := harness.Start(t)
	s.Hub.Add("acme/mistral", filepath.Join(testdata, "checkpoints", "mistral3"))
	input := M{
		"modelRepo": "acme/mistral", "generationParams": M{"bestOf": 1, "maxInputTokens": 400, "maxOutputTokens": 2},
		"formatter": M{"memoryTemplate": "", "promptTemplate": "", "botTemplate": "{message}", "userTemplate": "{message}", "responseTemplate": ""},
	}
	report := s.Admin.Do(`mutation($input: SubmissionInput!, $c: ConversationInput) { submissionCheck(input: $input, conversation: $c) { report { inputTokens } } }`,
		M{"input": input, "c": harness.Conversation(text)})
	assert.Equal(t, tokens, report.Get("submissionCheck.report.inputTokens").Int())

	// After a restart the vocabulary comes from the stored artifact.
	slug := s.Admin.Finish("submissionCreate", input)
	s.Stop()
	s.Start()
	reply := s.Admin.Chat(slug, text)
	require.Equal(t, text, reply.Get("modelInput").String())
	assert.Equal(t, tokens, reply.Get("inputTokens").Int())
}
