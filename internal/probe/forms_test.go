package probe

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

// brief writes a conversation as its memory, its example and its messages.
func brief(c prompt.Conversation) string {
	parts := []string{c.Memory, c.Prompt}
	for _, m := range c.Messages {
		parts = append(parts, string(m.Sender)+": "+m.Text)
	}
	return strings.Join(parts, "|")
}

const (
	cardFields = `"name":"Rosa","description":"{{char}} bakes.","personality":"","scenario":"<USER> is late.","first_mes":"Hi, {{User}}!",` +
		`"mes_example":"<START>\r\n{{char}}: Fresh!"`
	answered = `{"messages":[{"role":"user","content":"Q"},{"role":"assistant","content":"A","weight":1}]}`
	dropped  = "Dropped the final answer of 1 conversation, so that the user's last message is answered."
	opened   = `Added the user's message "Hello." to 1 character card.`
)

var forms = map[string]struct {
	text, want string
	warnings   []string
}{
	"OpenAI fine-tuning": {answered, "||USER: Q", []string{dropped}},
	"OpenAI tools": {
		`{"messages":[{"role":"user","content":"Q"},{"role":"assistant","content":null,"tool_calls":[{"id":"1"}]},` +
			`{"role":"tool","tool_call_id":"1","content":"7"},{"role":"assistant","content":"A"}],"tools":[]}`,
		"||USER: Q", []string{`Passed over the keys "tool_call_id" and "tools".`, dropped},
	},
	"OpenAI preferences": {`{"input":{"messages":[{"role":"user","content":"Q"}]},"preferred_output":[]}`, "||USER: Q", []string{`Passed over the key "preferred_output".`}},
	"OpenAI completions": {`{"prompt":"Q","completion":"A"}`, "||USER: Q", []string{dropped}},
	"ShareGPT": {
		`{"id":"x","conversations":[{"from":"system","value":"S"},{"from":"human","value":"Q"},{"from":"gpt","value":"A"},{"from":"gpt","value":"B"}]}`,
		"S||USER: Q", []string{dropped},
	},
	"LMSYS":                     {`{"conversation":[{"role":"user","content":"Q"}],"turn":1}`, "||USER: Q", []string{`Passed over the key "turn".`}},
	"UltraChat":                 {`{"prompt":"Q","prompt_id":"1","messages":[{"role":"user","content":"Q"}]}`, "||USER: Q", []string{`Passed over the key "prompt_id".`}},
	"TRL":                       {`{"prompt":[{"role":"user","content":"Q"}]}`, "||USER: Q", nil},
	"MT-Bench":                  {`{"category":"math","turns":["Q","Again"]}`, "||USER: Q", []string{"Took only the first turn of 1 question, since the later ones follow up on an answer."}},
	"MT-Bench on the Hub":       {`{"prompt":["Q"]}`, "||USER: Q", nil},
	"a filled-in template":      {`{"instruction":"Q","prompt":"Task: Q Answer: A"}`, "||USER: Q", []string{`Passed over the key "prompt".`}},
	"a repeated system message": {`{"prompt":"S ","messages":[{"role":"system","content":"S"},{"role":"user","content":"Q"}]}`, "S||USER: Q", nil},
	"Arena-Hard":                {`{"turns":[{"content":"Q"}]}`, "||USER: Q", nil},
	"Alpaca":                    {`{"instruction":"Q","input":"I","output":"A","system":"S","history":[["q","a"]]}`, "S||USER: q|BOT: a|USER: Q\n\nI", []string{dropped}},
	"pandas":                    {`{"instruction":"Q","input":NaN,"output":null}`, "||USER: Q", nil},
	"Dolly":                     {`{"instruction":"Q","context":"C","response":"A"}`, "||USER: Q\n\nC", []string{dropped}},
	"export":                    {`{"winner":"tie","conversation":{"memory":"M","prompt":"P","messages":[{"sender":"USER","text":"Q"}]}}`, "M|P|USER: Q", []string{`Passed over the key "winner".`}},
	"YAML":                      {"messages:\n- {sender: user, text: 1.10}\n- {sender: user, text: no}", "||USER: 1.10|USER: no", nil},
	"card 1":                    {`{` + cardFields + `,"avatar":"none"}`, "Rosa bakes.\nUser is late.|Rosa: Fresh!|BOT: Hi, User!|USER: Hello.", []string{opened}},
	"card 2": {
		`{"spec":"chara_card_v2","data":{` + cardFields + `,"system_prompt":"{{original}} Be kind.","creator_notes":"N","character_book":{"entries":[]}}}`,
		"Be kind.\nRosa bakes.\nUser is late.|Rosa: Fresh!|BOT: Hi, User!|USER: Hello.", []string{`Passed over the key "character_book".`, opened},
	},
}

func TestTheUsualFormsOfADataSet(t *testing.T) {
	t.Parallel()
	for name, form := range forms {
		for _, options := range []Options{{}, {One: true}} {
			file, err := Read(form.text, options)
			require.NoError(t, err, name)
			require.Len(t, file.Probes, 1, name)
			assert.Equal(t, form.want, brief(file.Probes[0].Conversation), name)
			assert.Equal(t, form.warnings, file.Warnings, name)
		}
	}
}

func TestAFileHasOneWarningOfEachKind(t *testing.T) {
	t.Parallel()
	line := `{"label":true,` + answered[1:] + "\n"
	file, err := Read(strings.Repeat(line, 3), Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{`Passed over the key "label".`, strings.Replace(dropped, "1 conversation", "3 conversations", 1)}, file.Warnings)
}

func TestAChatGoesOnFromItsFile(t *testing.T) {
	t.Parallel()
	chat := func(text, next string) (string, []string) {
		file, err := Read(text, Options{One: true, Interactive: true, Next: next, UserName: "Ada"})
		require.NoError(t, err)
		require.Len(t, file.Probes, 1)
		return brief(file.Probes[0].Conversation), file.Warnings
	}
	got, warnings := chat(answered+answered, "More")
	assert.Equal(t, "||USER: Q|BOT: A|USER: More", got)
	assert.Equal(t, []string{"The file holds more than one conversation, and only the first is used."}, warnings)
	got, warnings = chat("{"+cardFields+"}", "")
	assert.Equal(t, "Rosa bakes.\nAda is late.|Rosa: Fresh!|BOT: Hi, Ada!", got)
	assert.Empty(t, warnings)
	got, _ = chat("botName: Rosa\nprompt: Fresh!", "")
	assert.Equal(t, "|Fresh!", got)
	got, _ = chat(`{"prompt":"`+strings.Repeat("x", 2*MaxConversationBytes)+`"}`, "")
	assert.Greater(t, len(got), 2*MaxConversationBytes, "the server's limit counts, which may be higher")

	_, err := Read(`{"question":"Why?"}`, Options{One: true, Interactive: true})
	require.ErrorContains(t, err, "has no message")
}

func TestOneConversationInTheFormOfTheAPIStaysAsItIs(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		`{"messages":[{"sender":"BOT","text":"A"}]}`:                              "||BOT: A",
		`{"messages":[{"sender":"USER","text":"Q"},{"sender":"BOT","text":"A"}]}`: "||USER: Q|BOT: A",
	} {
		file, err := Read(text, Options{One: true, Interactive: true})
		require.NoError(t, err)
		assert.Equal(t, want, brief(file.Probes[0].Conversation))
		assert.False(t, file.AwaitsUser)
	}
}

func FuzzRead(f *testing.F) {
	for _, form := range forms {
		f.Add(form.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Read(text, Options{})
		_, internal := fault.Split(err)
		require.NoError(t, internal)
		for _, p := range file.Probes {
			require.NoError(t, p.Conversation.Validate(prompt.Limits{Messages: MaxMessages, Bytes: MaxConversationBytes}))
		}
	})
}
