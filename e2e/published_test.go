package e2e_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

// Two sets of settings that were in use on Chaiverse, with a prompt as each must render it.
func TestSettingsFromChaiverseDeploy(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/model", modeltest.Options{})
	for _, c := range []struct {
		params, formatter M
		modelInput        string
	}{
		{
			M{
				"temperature": 0.5, "topP": 0.95, "minP": 0.02, "topK": 60, "presencePenalty": 0.2, "frequencyPenalty": 0.2,
				"stoppingWords": []string{"\n", "</s>", "####", "You:", "####\n"}, "maxInputTokens": 1024, "bestOf": 8, "maxOutputTokens": 64,
			},
			M{
				"memoryTemplate": "", "promptTemplate": "", "botTemplate": "{bot_name}: {message}</s>\n", "userTemplate": "You: {message}\n",
				"responseTemplate": "{bot_name}:", "truncateByMessage": true,
			},
			"Rosa: Hello.</s>\nYou: {memory}\nRosa:",
		},
		{
			M{
				"temperature": 1, "topP": 1, "minP": 0, "topK": 80, "presencePenalty": 0, "frequencyPenalty": 0,
				"stoppingWords": []string{"####", "\n", "You:", "</s>"}, "maxInputTokens": 2048, "bestOf": 8, "maxOutputTokens": 64,
			},
			M{
				"memoryTemplate": "{bot_name}'s persona: {memory}", "promptTemplate": "", "botTemplate": "{bot_name}: {message}\n",
				"userTemplate": "You: {message}\n", "responseTemplate": "####\n{bot_name}:", "truncateByMessage": true,
			},
			"Rosa's persona: A baker.Rosa: Hello.\nYou: {memory}\n####\nRosa:",
		},
	} {
		slug := s.Admin.Finish("submissionCreate", M{"modelRepo": "acme/model", "generationParams": c.params, "formatter": c.formatter})
		for field, want := range map[string]M{"generationParams": c.params, "formatter": c.formatter} {
			encoded, err := json.Marshal(want)
			require.NoError(t, err)
			assert.JSONEq(t, string(encoded), s.Admin.Submission(slug, field+"{"+strings.Join(slices.Collect(maps.Keys(want)), " ")+"}").Get(field).Raw)
		}
		reply := s.Admin.Mutate("chat", M{"submission": slug, "conversation": M{
			"botName": "Rosa", "memory": "A baker.", "prompt": "Rosa: Bread?",
			"messages": []M{{"sender": "BOT", "text": "Hello."}, {"sender": "USER", "text": "{memory}"}},
		}}, "reply { modelInput }")
		assert.Equal(t, c.modelInput, reply.Get("reply.modelInput").String())
	}
}
