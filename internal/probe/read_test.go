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
		"OpenAI": `{"id":1,"messages":[{"role":"system","content":"A cook."},{"role":"assistant","name":"Zoë","content":"Hi 🙂"},` +
			`{"role":"user","content":[{"type":"text","text":"a"},{"type":"text","text":"b"}]}]}` + "\n" + second,
	} {
		path := filepath.Join(t.TempDir(), "probes")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		probes, err := ReadFile(path)
		require.NoError(t, err, name)
		assert.Equal(t, want, Conversations(probes), name)
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	t.Parallel()
	const turn = `{"sender":"USER","text":"x"}`
	for _, c := range [][2]string{
		{" \n", "holds no conversation"},
		{"[]", "holds no conversation"},
		{clean + "\r\n" + `{"memroy":"x"}`, `Line 4: A conversation has no key "memroy". Its keys are messages, botName`},
		{clean + `{"messages":[{"role":"user","contnet":"x"}]}`, `Line 3: A message has no key "contnet"`},
		{first + "\n" + second[:20] + "\n" + second, "Line 2: What begins here is not valid JSON"},
		{`{"botName":"a","bot_name":"b"}`, `gives "botName" twice`},
		{`{"memory":7}`, `"memory" has a value of the wrong type`},
		{`{"messages":[{"role":"tool","content":"x"}]}`, `"tool" is no sender`},
		{`{"messages":[{"role":"user"}]}`, "has no text"},
		{`{"messages":[{"role":"user","content":[{"type":"image_url"}]}]}`, "other than text"},
		{`{"messages":[]}`, "Line 1: The conversation has no message"},
		{clean + `"Hello"`, "Line 3: A conversation must be a JSON object"},
		{"[" + first + ",\n{}]", "Line 2: The conversation has no message"},
		{"[" + first + "\n" + second + "]", "Line 2: The array lacks a comma"},
		{"[" + first + ",", "closing bracket"},
		{"[" + first + "]\n" + second, "Line 2: Text follows"},
		{second + "\n{\"memory\":\"caf\xe9\"}", "Line 2: The text is neither UTF-8 nor UTF-16"},
		{`{"messages":[` + strings.Repeat(turn+",", MaxMessages) + turn + `]}`, "the limit is 200"},
		{strings.Replace(second, "Yo", strings.Repeat("x", MaxConversationBytes+1), 1), "the limit is 65536"},
		{strings.Replace(second, "Yo", strings.Repeat("x", maxRecordBytes), 1), "The conversation takes"},
		{strings.Repeat(second+"\n", MaxConversations+5), "Line 10001: The file has more than 10000"},
		{strings.Repeat(" ", MaxFileBytes+1), "larger than 16 MiB"},
	} {
		probes, err := Read(strings.NewReader(c[0]))
		require.ErrorContains(t, err, c[1])
		require.Nil(t, probes)
		faults, internal := fault.Split(err)
		require.NoError(t, internal)
		require.Len(t, faults, 1, c[1])
	}
}

func TestReportsSeveralFaultsButNotAll(t *testing.T) {
	t.Parallel()
	_, err := Read(strings.NewReader(strings.Repeat("{broken\n{}\n", 100)))
	faults, _ := fault.Split(err)
	require.Len(t, faults, maxFaults)
	require.Contains(t, faults[maxFaults-1].Message, "Line 20:")
}
