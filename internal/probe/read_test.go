package probe

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

const (
	first  = `{"botName":"Zoë","memory":"A cook.","messages":[{"sender":"BOT","text":"Hi 🙂"},{"sender":"USER","text":"a\nb"}]}`
	second = `{"messages":[{"sender":"USER","text":"Yo"}]}`
	clean  = first + "\n" + second + "\n"
)

func wide(t *testing.T, order unicode.Endianness, bom unicode.BOMPolicy) string {
	t.Helper()
	text, err := unicode.UTF16(order, bom).NewEncoder().String(clean)
	require.NoError(t, err)
	return text
}

func TestEveryFormGivesTheSameConversations(t *testing.T) {
	t.Parallel()
	want := []prompt.Conversation{
		{BotName: "Zoë", Memory: "A cook.", Messages: []prompt.Message{{Sender: prompt.Bot, Text: "Hi 🙂"}, {Sender: prompt.User, Text: "a\nb"}}},
		{Messages: []prompt.Message{{Sender: prompt.User, Text: "Yo"}}},
	}
	for name, text := range map[string]string{
		"clean":        clean,
		"joined BOMs":  "\ufeff" + first + "\n\ufeff" + second,
		"CRLF, blanks": strings.ReplaceAll("\n"+clean, "\n", "\r\n \r\n"),
		"UTF-16LE":     wide(t, unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":     wide(t, unicode.BigEndian, unicode.UseBOM),
		"bare UTF-16":  wide(t, unicode.LittleEndian, unicode.IgnoreBOM),
		"array":        "\ufeff[\n" + first + ",\n" + second + "\n]\n",
		"indented":     strings.ReplaceAll(clean, ",", ",\n  "),
		"snake_case":   strings.NewReplacer("botName", "bot_name", "USER", "user").Replace(clean),
		"commented":    "// Two.\n[" + strings.Replace(first, "}]}", "},], /* end */}", 1) + "," + second + ",]",
		"YAML":         "- bot_name: Zoë\n  memory: A cook.\n  messages:\n  - {sender: bot, text: Hi 🙂}\n  - sender: user\n    text: |-\n      a\n      b\n- " + second,
		"flow YAML":    "[{botName: Zoë, memory: A cook., messages: [{role: bot, text: Hi 🙂}, {role: user, text: 'a\n\nb'}]}, {prompt: Yo}]",
		"ShareGPT":     `{"botName":"Zoë","system":"A cook.","conversations":[{"from":"gpt","value":"Hi 🙂"},{"from":"human","value":"a\nb"}]}` + second,
		"OpenAI": `{"id":1,"messages":[{"role":"system","content":"A cook."},{"role":"assistant","name":"Zoë","content":"Hi 🙂"},` +
			`{"role":"user","content":[{"type":"text","text":"a"},{"type":"text","text":"b"}]}]}` + "\n" + second,
	} {
		path := filepath.Join(t.TempDir(), "probes")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		file, err := ReadFile(path, Options{})
		require.NoError(t, err, name)
		assert.Equal(t, want, Conversations(file.Probes), name)
		assert.Empty(t, file.Warnings, name)
	}
}

func TestABareListOfMessagesIsOneConversation(t *testing.T) {
	t.Parallel()
	want := []prompt.Conversation{{Memory: "A cook.", Messages: []prompt.Message{{Sender: prompt.User, Text: "Yo"}}}}
	for _, text := range []string{
		`[{"role": "system", "content": "A cook."}, {"role": "user", "content": "Yo"}]`,
		`{"from": "system", "value": "A cook."}` + "\n" + `{"from": "human", "value": "Yo"}`,
		"- role: system\n  content: A cook.\n- role: user\n  content: Yo",
	} {
		file, err := Read(text, Options{One: true})
		require.NoError(t, err, text)
		assert.Equal(t, want, Conversations(file.Probes), text)
		assert.Empty(t, file.Warnings, text)
	}

	const list = `[{"role": "system", "content": "A cook."}, {"role": "user", "content": "Yo"}]` + "\n"
	file, err := Read(list+list, Options{})
	require.NoError(t, err)
	assert.Equal(t, append(want, want...), Conversations(file.Probes))
}

func TestFaultsNameTheirLine(t *testing.T) {
	t.Parallel()
	const turn = `{"sender":"USER","text":"x"}`
	for _, c := range [][2]string{
		{" \n", "holds no conversation"},
		{"[]", "holds no conversation"},
		{clean + "\r\n" + `{"memroy":"x"}`, `Line 4: The key "memroy" is unknown. Did you mean "memory"?`},
		{`{"message":[` + turn + `]}`, `Did you mean "messages"?`},
		{clean + `{"messages":[{"role":"user","contnet":"x"}]}`, `Line 3: A message has no text`},
		{first + "\n" + second[:20] + "\n" + second, "Line 2 is not valid JSON"},
		{`{"botName":"a","bot_name":"b"}`, `"botName" and "bot_name" are the same key`},
		{`{"memory":[7]}`, `"memory" has a list or an object`},
		{`{"messages":[{"role":"narrator","content":"x"}]}`, `the role "narrator"`},
		{`{"messages":[{"role":"user"}]}`, "has no text"},
		{`{"messages":["Hi"]}`, `A message must be an object, not "Hi"`},
		{`{"messages":[{"role":"user","content":[{"type":"image_url"}]}]}`, "with no text"},
		{`{"question":"Why?"}`, "Line 1: The conversation has no message"},
		{"Hello", "Line 1: this is a single value: write each record"},
		{"prompt: {user}", "Line 1: \"prompt\" has a list or an object"},
		{"prompt: {{user}}", "Line 1: a key must be a plain name"},
		{"messages:\n- sender: user\n  text: a\\nb", `Line 3: text has \n outside double quotes`},
		{"messages: &a [*a]", "nested too deep"},
		{"a: &a " + strings.Repeat("x", 1<<19) + "\nb: [*a, *a, *a, *a, *a, *a, *a, *a, *a]", "aliases make it too large"},
		{"prompt: " + strings.Repeat("x", 1<<20), "too long for YAML"},
		{`{"first_mes":"{{char}}","name":"` + strings.Repeat("x", 101) + `"}`, "The name has 101 characters"},
		{turn + "\n" + first, "Line 1: A message has no text"},
		{first + "\n" + turn, "Line 2: The conversation has no message"},
		{turn + "\n" + turn[:9], "Line 2"},
		{`{"messages":[]}`, "Line 1: The conversation has no message"},
		{clean + `"Hello"`, "where a JSON object should start"},
		{"[" + first + ",\n{}]", "Line 2: The conversation has no message"},
		{"[" + first + ",", "Line 1 starts an array that is never closed"},
		{second + "\n{\"memory\":\"caf\xe9\"}", "Line 2 is not UTF-8"},
		{`{"messages":[` + strings.Repeat(turn+",", MaxMessages) + turn + `]}`, "the limit is 200"},
		{strings.Replace(second, "Yo", strings.Repeat("x", MaxConversationBytes+1), 1), "the limit is 65536"},
		{strings.Replace(second, "Yo", strings.Repeat("x", 5<<20), 1), "longer than the limit of 4.0 MiB"},
		{strings.Repeat(second+"\n", MaxConversations+5), "Line 10001: The file has more than 10000"},
		{strings.Repeat(" ", MaxFileBytes+1), "larger than 16 MiB"},
	} {
		file, err := Read(c[0], Options{})
		require.ErrorContains(t, err, c[1])
		require.Zero(t, file)
		faults, internal := fault.Split(err)
		require.NoError(t, internal)
		require.Len(t, faults, 1, c[1])
	}
}

func TestReportsSeveralFaultsButNotAll(t *testing.T) {
	t.Parallel()
	_, err := Read(strings.Repeat("{}\n", 100), Options{})
	faults, _ := fault.Split(err)
	require.Len(t, faults, maxFaults)
	require.Contains(t, faults[maxFaults-1].Message, "Line 20:")
}
