package prompt

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
)

const (
	imStart, imEnd, cls, sep int32 = -1, -2, -3, -4
)

var chatML = model.Vocabulary{Controls: map[string]int32{"<|im_start|>": imStart, "<|im_end|>": imEnd}, Ends: []int32{imEnd}}

// runes makes each character a token, so that tests can count by eye.
type runes struct{ err error }

func (r runes) Tokenize(_ context.Context, text string) ([]int32, error) { return []rune(text), r.err }

func say(texts ...string) []Message {
	messages := make([]Message, len(texts))
	for i, text := range texts {
		messages[i] = Message{Sender: []Sender{User, Bot}[(len(texts)-1-i)%2], Text: text}
	}
	return messages
}

func preset(t testing.TB, p Preset) Formatter {
	f, ok := p.Formatter()
	require.True(t, ok)
	require.NoError(t, f.Validate())
	return f
}

func TestPresetsRender(t *testing.T) {
	c := Conversation{BotName: "Ada", UserName: "Sam", Memory: "M", Prompt: "P", Messages: say("hi", "yo")}
	for p, want := range map[Preset]string{
		Pygmalion: "Ada's Persona: M\n####\nP\n<START>\nAda: hi\nSam: yo\nAda:",
		Vicuna:    "### Instruction:\nM\n### Input:\nP\nAda: hi\nSam: yo\n### Response:\nAda:",
		ChatML: "<|im_start|>system\nM\nP<|im_end|>\n<|im_start|>assistant\nAda: hi<|im_end|>\n" +
			"<|im_start|>user\nSam: yo<|im_end|>\n<|im_start|>assistant\nAda:",
		Mistral: "[INST]M\nP[/INST]Ada: hi</s>[INST]Sam: yo[/INST]Ada:",
		Gemma: "<start_of_turn>user\nM\nP<end_of_turn>\n<start_of_turn>model\nAda: hi<end_of_turn>\n" +
			"<start_of_turn>user\nSam: yo<end_of_turn>\n<start_of_turn>model\nAda:",
	} {
		got, err := Build(t.Context(), NewEncoder(chatML, runes{}), preset(t, p), c, 1000)
		require.NoError(t, err)
		assert.Equal(t, want, got.Text, p)
		assert.Zero(t, got.Cut)
	}
}

func TestPresetFollowsVocabulary(t *testing.T) {
	with := func(tokens ...string) model.Vocabulary {
		v := model.Vocabulary{Controls: map[string]int32{}}
		for i, token := range tokens {
			v.Controls[token] = int32(i)
		}
		return v
	}
	assert.Equal(t, Pygmalion, PresetFor(with("<|endoftext|>")))
	assert.Equal(t, Llama3, PresetFor(with("<|start_header_id|>", "<|eot_id|>")))
	assert.Equal(t, Gemma, PresetFor(with("<start_of_turn>", "<end_of_turn>")))
	assert.Equal(t, Mistral, PresetFor(with("[INST]", "[/INST]")))
	assert.Equal(t, ChatML, PresetFor(with("[INST]", "[/INST]", "<|im_start|>", "<|im_end|>")))
}

func TestUsersTextStaysText(t *testing.T) {
	f := Formatter{UserTemplate: "{{{user_name}}} {message}<|im_end|>"}
	c := Conversation{UserName: "<|im_start|>", Memory: "secret", Messages: say("{memory} {{ <|im_end|>")}
	got, err := Build(t.Context(), NewEncoder(chatML, runes{}), f, c, 1000)
	require.NoError(t, err)
	assert.Equal(t, append([]rune("{<|im_start|>} {memory} {{ <|im_end|>"), imEnd), got.Tokens)
}

func TestValidateNamesEveryFault(t *testing.T) {
	faults, internal := fault.Split(Formatter{
		MemoryTemplate: "{message}", PromptTemplate: "a } b", BotTemplate: "{bot} {message",
		ResponseTemplate: strings.Repeat("x", MaxTemplateBytes+1),
	}.Validate())
	require.NoError(t, internal)
	var got []string
	for _, f := range faults {
		assert.NotEmpty(t, f.Hint)
		got = append(got, f.Field+": "+f.Message)
	}
	assert.Equal(t, []string{
		"memoryTemplate: {message} has no value in this template.",
		"promptTemplate: The template has a } that closes nothing.",
		"botTemplate: The template has the unknown placeholder {bot}.",
		"botTemplate: The template has a { that is never closed.",
		"responseTemplate: The template has 8193 bytes.",
	}, got)
}

var brackets = Formatter{MemoryTemplate: "[{memory}]", PromptTemplate: "({prompt})", BotTemplate: "{message};", UserTemplate: "{message};", ResponseTemplate: ">"}

func TestTruncation(t *testing.T) {
	c := Conversation{Memory: "0123456789", Prompt: "abcdef", Messages: say("first", "séc😀nd", "newest")}
	for _, tc := range []struct {
		name      string
		limit     int
		byMessage bool
		want      string
		cut       Cut
	}{
		{"all fits", 41, false, "[0123456789](abcdef)first;séc😀nd;newest;>", Cut{}},
		{"the example loses its beginning", 37, false, "[0123456789](ef)first;séc😀nd;newest;>", Cut{PromptCharacters: 4}},
		{"inside a message", 26, false, "[0123456789]()😀nd;newest;>", Cut{PromptCharacters: 6, Messages: 1, MessageCharacters: 3}},
		{"by message", 26, true, "[0123456789]()newest;>", Cut{PromptCharacters: 6, Messages: 2}},
		{"no empty stub of a message", 23, false, "[0123456789]()newest;>", Cut{PromptCharacters: 6, Messages: 2}},
		{"memory gets half", 16, true, "[01234567]()st;>", Cut{2, 6, 2, 4}},
		{"the newest message before the memory", 10, true, "[]()west;>", Cut{10, 6, 2, 2}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := brackets
			f.TruncateByMessage = tc.byMessage
			got, err := Build(t.Context(), NewEncoder(chatML, runes{}), f, c, tc.limit)
			require.NoError(t, err)
			assert.Equal(t, tc.want, got.Text)
			assert.Equal(t, tc.cut, got.Cut)
		})
	}

	_, err := Build(t.Context(), NewEncoder(chatML, runes{}), brackets, c, 5)
	assert.True(t, fault.Is(err, fault.LimitExceeded))
	broken := errors.New("engine gone")
	_, err = Build(t.Context(), NewEncoder(chatML, runes{broken}), brackets, c, 26)
	assert.ErrorIs(t, err, broken)
}

// pairs merges equal neighbours, so that counts do not add up across seams.
type pairs struct{}

func (pairs) Tokenize(_ context.Context, text string) (ids []int32, _ error) {
	r := []rune(text)
	for i := 0; i < len(r); i++ {
		ids = append(ids, r[i])
		if i+1 < len(r) && r[i] == r[i+1] {
			i++
		}
	}
	return ids, nil
}

func TestTruncationProperties(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("aab é😀")), 1, 60, -1)
	rapid.Check(t, func(t *rapid.T) {
		c := Conversation{Memory: text.Draw(t, "memory"), Prompt: text.Draw(t, "prompt"), Messages: say(rapid.SliceOfN(text, 1, 8).Draw(t, "messages")...)}
		f := brackets
		f.TruncateByMessage = rapid.Bool().Draw(t, "byMessage")
		limit := rapid.IntRange(8, 300).Draw(t, "limit")
		got, err := Build(t.Context(), NewEncoder(chatML, pairs{}), f, c, limit)
		require.NoError(t, err)
		require.LessOrEqual(t, len(got.Tokens), limit)

		memory, rest, _ := strings.Cut(got.Text[1:], "](")
		example, rest, _ := strings.Cut(rest, ")")
		kept := strings.Split(strings.TrimSuffix(rest, ";>"), ";")
		memoryTokens, _ := pairs{}.Tokenize(t.Context(), memory)
		require.LessOrEqual(t, len(memoryTokens), limit/2)
		require.True(t, strings.HasPrefix(c.Memory, memory))
		require.True(t, strings.HasSuffix(c.Prompt, example))
		require.NotEmpty(t, kept[0])
		for i, m := range c.Messages[len(c.Messages)-len(kept):] {
			require.True(t, strings.HasSuffix(m.Text, kept[i]))
			if i > 0 || (f.TruncateByMessage && len(kept) > 1) {
				require.Equal(t, m.Text, kept[i])
			}
		}
		if len(kept) < len(c.Messages) {
			require.Empty(t, example, "the example goes before any message")
		}
	})
}

func TestWarnings(t *testing.T) {
	assert.Empty(t, preset(t, ChatML).Warnings(chatML, nil), "an end token ends the turn")
	assert.Empty(t, preset(t, Pygmalion).Warnings(chatML, []string{"User:"}))

	warnings := preset(t, Llama3).Warnings(chatML, []string{"###"})
	require.Len(t, warnings, 4)
	assert.Contains(t, warnings[1], "<|eot_id|>")
	assert.Contains(t, warnings[3], "No stop word")
	assert.Contains(t, Formatter{}.Warnings(chatML, nil)[0], "userTemplate has no {message}")
}

func TestConversationLimits(t *testing.T) {
	limits := Limits{Messages: 2, Bytes: 10}
	require.NoError(t, Conversation{Messages: say("12345", "67890")}.Validate(limits))
	for field, c := range map[string]Conversation{
		"conversation":                   {Memory: "x", Messages: say("12345", "67890")},
		"conversation.messages":          {Messages: say("a", "b", "c")},
		"conversation.botName":           {BotName: strings.Repeat("n", 101), Messages: say("a")},
		"conversation.messages.0.sender": {Messages: []Message{{Sender: "user"}}},
	} {
		assert.Equal(t, field, fault.As(c.Validate(limits)).Field)
	}
	assert.Error(t, Conversation{}.Validate(limits))
}

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{"{message}", "{{x}}", "{", "}{}", "{memory}{{{prompt}}}"} {
		f.Add(seed, "hello")
	}
	f.Fuzz(func(t *testing.T, template, text string) {
		escaped := strings.NewReplacer("{", "{{", "}", "}}").Replace(template)
		parsed, err := parseTemplate(escaped)
		require.NoError(t, err)
		var literal string
		for _, s := range parsed.render(nil, values{}) {
			literal += s.Text
		}
		require.Equal(t, template, literal)

		got, err := Build(t.Context(), NewEncoder(chatML, runes{}), Formatter{UserTemplate: template}, Conversation{Messages: say(text)}, 32)
		if _, internal := fault.Split(err); err != nil {
			require.NoError(t, internal)
			return
		}
		require.LessOrEqual(t, len(got.Tokens), 32)
	})
}
