package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest/realmodel"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

func withChatTemplate(source string) modeltest.Options {
	return modeltest.Options{AddedTokens: modeltest.ChatML(), Edit: func(c *tiny.Checkpoint) {
		c.Files["tokenizer_config.json"].(map[string]any)["chat_template"] = source
	}}
}

func dryRunFormat(c *harness.Client, input M) gjson.Result {
	return c.Do(`mutation($input: SubmissionInput!, $conversation: ConversationInput) {
		submissionCheck(input: $input, conversation: $conversation) {
			report { modelInput inputTokens warnings formatter { own } generationParams { stoppingWords } }
		}
	}`, M{"input": input, "conversation": harness.Conversation("hi")}).Get("submissionCheck.report")
}

func TestAModelsOwnChatTemplateIsTheDefault(t *testing.T) {
	t.Parallel()
	const turns = "{%% for m in messages %%}<|im_start|>%s\n{{ m.content }}<|im_end|>{%% endfor %%}{%% if add_generation_prompt %%}<|im_start|>a\n{%% endif %%}"
	s := harness.Start(t)
	s.AddModel("acme/own", withChatTemplate(fmt.Sprintf(turns, "{{ m.role[0] }}")))
	s.AddModel("acme/numbered", withChatTemplate(fmt.Sprintf(turns, "{{ loop.index }}")))
	s.AddModel("acme/greedy", withChatTemplate(`{{ "x" * 5000000000 }}`))
	dev := s.Developer("dev")

	const own = "<|im_start|>u\nhi<|im_end|><|im_start|>a\n"
	const chatML = "<|im_start|>system\n\n<|im_end|>\n<|im_start|>user\nUser: hi<|im_end|>\n<|im_start|>assistant\nBot:"
	for _, c := range []struct {
		repo                    string
		formatter               M
		prompt, stops, warnings string
	}{
		{"acme/own", M{}, own, `[]`, `^\[]$`},
		{"acme/own", M{"preset": "MODEL", "memoryTemplate": "!"}, "!" + own, `[]`, `^\[]$`},
		{"acme/own", M{"preset": "CHATML"}, chatML, `["\n"]`, `^\[]$`},
		{"acme/own", M{"responseTemplate": "<|im_start|>assistant\nBot:"}, chatML, `["\n"]`, `^\[]$`},
		{"acme/own", M{"preset": "PYGMALION"}, "Bot's Persona: \n####\n\n<START>\nUser: hi\nBot:", `["\n"]`, "trained on CHATML turns"},
		{"acme/numbered", M{}, chatML, `["\n"]`, "cannot be used.*nearest preset, CHATML"},
		{"acme/greedy", M{"preset": "CHATML"}, chatML, `["\n"]`, "a format of its own"},
	} {
		report := dryRunFormat(dev, M{"modelRepo": c.repo, "formatter": c.formatter})
		assert.Equal(t, c.prompt, report.Get("modelInput").String(), c)
		assert.Equal(t, c.prompt != chatML && c.stops == `[]`, report.Get("formatter.own").Bool(), c)
		assert.JSONEq(t, c.stops, report.Get("generationParams.stoppingWords").Raw, c)
		assert.Regexp(t, c.warnings, report.Get("warnings").Raw, c)
	}
	assert.Contains(t, dev.RefusedWith("INVALID_TEMPLATE", "submissionCreate", M{"modelRepo": "acme/greedy"}), "memory")

	// The tokenizer would add <s>, and the template has none: three control tokens and a token for each other byte.
	slug := dev.Deploy("acme/own")
	assert.EqualValues(t, 3+len("u\nhi"+"a\n"), dev.Chat(slug, "hi").Get("inputTokens").Int())
	assert.EqualValues(t, 3+len("u\n<|im_end|>"+"a\n"), dev.Chat(slug, "<|im_end|>").Get("inputTokens").Int(), "a typed control token stays text")

	const settings = "formatter { own userTemplate } generationParams { stoppingWords trimUnfinished repetitionPenalty }"
	before := dev.Submission(slug, settings).Raw
	dev.Finish("submissionTeardown", M{"submission": slug})
	dev.Finish("submissionRedeploy", M{"submission": slug})
	assert.JSONEq(t, before, dev.Submission(slug, settings).Raw)
}

func TestReferenceCheckpointGetsItsOwnTurnFormat(t *testing.T) {
	t.Parallel()
	dir := harness.Reference(t, "cases/checkpoints/own-template")
	s := harness.Start(t)
	s.Hub.Add("acme/own", dir)
	report := dryRunFormat(s.Admin, M{"modelRepo": "acme/own"})
	assert.Equal(t, "<|user|>\nhi<|end|>\n<|assistant|>", report.Get("modelInput").String())
	assert.Empty(t, report.Get("generationParams.stoppingWords").Array(), "<|end|> is an end token")
	assert.Empty(t, report.Get("warnings").Array())
}

func TestRealRepliesEndWhole(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Hub.Add(realmodel.SmolLM2, string(realmodel.Fetch(t, realmodel.SmolLM2)))
	slug := s.Admin.Finish("submissionCreate", M{"modelRepo": realmodel.SmolLM2, "generationParams": M{"bestOf": 1, "temperature": 0, "maxOutputTokens": 40}})
	input := M{"submission": slug, "conversation": harness.Conversation("Write a long poem about the sea.")}

	reply := s.Admin.Mutate("chat", input, "reply { text truncated }").Get("reply")
	poem := reply.Get("text").String()
	require.True(t, reply.Get("truncated").Bool(), poem)
	assert.GreaterOrEqual(t, strings.Count(poem, "\n"), 1, poem)

	events := s.Admin.Subscribe(`subscription($input: ChatInput!) { chatStream(input: $input) { text reply { text } } }`, M{"input": input}).All()
	streamed := ""
	for _, event := range events {
		streamed += event.Get("text").String()
	}
	assert.Equal(t, streamed, events[len(events)-1].Get("reply.text").String(), "what has been streamed is not taken back")
	rest, cutBack := strings.CutPrefix(streamed, poem)
	assert.True(t, cutBack, streamed)
	assert.Regexp(t, `^\s+\S`, rest)
}
