package preference

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

func TestEveryFormOfAPairIsRead(t *testing.T) {
	t.Parallel()
	const (
		ask, blue, green = `{"role": "user", "content": "Sky?"}`, `{"role": "assistant", "content": "It is blue."}`, `{"role": "assistant", "content": "It is green."}`
		replies          = `"chosen": " It is blue.", "rejected": " It is green."}`
		earlier          = `{"role": "system", "content": "A knight."}, {"role": "user", "name": "Ann", "content": "Hi"}, {"role": "assistant", "name": "Sir Tom", "content": "Note: hello"}, `
	)
	turns := []prompt.Message{{Sender: prompt.User, Text: "Hi"}, {Sender: prompt.Bot, Text: "Note: hello"}, {Sender: prompt.User, Text: "Sky?"}}
	short, long := asking("Sky?"), prompt.Conversation{BotName: "Sir Tom", UserName: "Ann", Memory: "A knight.", Messages: turns}
	withExample := long
	withExample.Prompt = "Ann: Ho\nSir Tom: Hark!"
	for text, want := range map[string]prompt.Conversation{
		`{"prompt": "Sky?", ` + replies:                                                                                                                     short,
		`[{"Prompt": "Sky?", ` + replies + `,]`:                                                                                                             short,
		`{"instruction": "Sky?", "input": "", ` + replies:                                                                                                   short,
		`{"system": "", "question": "Sky?", ` + replies:                                                                                                     short,
		`{"prompt": "User: Sky?\nBot:", ` + replies:                                                                                                         short,
		`{"chosen": "Sky?\nIt is blue.", "rejected": "Sky?\nIt is green."}`:                                                                                 short,
		`{"prompt": [` + ask + `], ` + replies:                                                                                                              short,
		`{"prompt": [` + ask + `], "chosen": [` + blue + `], "rejected": [` + green + `]}`:                                                                  short,
		`{"prompt": "Sky?", "chosen": ` + blue + `, "rejected": ` + green + `}`:                                                                             short,
		`{"prompt": "Sky?", "chosen": [` + ask + `,` + blue + `], "rejected": [` + ask + `,` + green + `]}`:                                                 short,
		`{"prompt": [` + ask + `], "chosen": [` + ask + `,` + blue + `], "rejected": [` + ask + `,` + green + `]}`:                                          short,
		`{"input": {"messages": [` + ask + `]}, "preferred_output": [` + blue + `], "non_preferred_output": [` + green + `]}`:                               short,
		`{"chosen": [` + earlier + ask + `,` + blue + `], "rejected": [` + earlier + ask + `,` + green + `]}`:                                               long,
		`{"prompt": [` + earlier + ask + `], "chosen": [` + blue + `], "rejected": [` + green + `]}`:                                                        long,
		`{"prompt": "Sir Tom's Persona: A knight.\n####\nAnn: Hi\nSir Tom: Note: hello\nAnn: Sky?\nSir Tom:", ` + replies:                                   long,
		`{"prompt": "Sir Tom's Persona: A knight.\n####\nAnn: Ho\nSir Tom: Hark!\n<START>\nAnn: Hi\nSir Tom: Note: hello\nAnn: Sky?\nSir Tom:", ` + replies: withExample,
		`{"chosen": "\n\nHuman: Hi\n\nAssistant: Note: hello\n\nHuman: Sky?\n\nAssistant: It is blue.",
		"rejected": "\n\nHuman: Hi\n\nAssistant: Note: hello\n\nHuman: Sky?\n\nAssistant: It is green."}`: {Messages: turns},
		`{"prompt": "Task: add\nInput: 1 and 2", ` + replies: asking("Task: add\nInput: 1 and 2"),
	} {
		file, err := ReadPairs(strings.NewReader(text))
		require.NoError(t, err, text)
		assert.Equal(t, PairFile{Pairs: []Pair{{Conversation: want, Chosen: "It is blue.", Rejected: "It is green."}}}, file, text)
	}
}

func TestAFileNamesChatsAndVotersInAnyEncoding(t *testing.T) {
	t.Parallel()
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(
		`{"prompt": "Hi", "chosen": "Hi there", "rejected": "", "chat_id": 7, "voter": "zoë", "score": 3}` + "\r\n\r\n" +
			`{"chosen": "The sky is blue.", "rejected": "The sky is black."}`)
	require.NoError(t, err)
	file, err := ReadPairs(strings.NewReader(text))
	require.NoError(t, err)
	assert.Equal(t, PairFile{
		Pairs: []Pair{
			{Conversation: asking("Hi"), Chosen: "Hi there", Chat: "7", Voter: "zoë"},
			{Conversation: asking("The sky is"), Chosen: "blue.", Rejected: "black."},
		},
		Warnings: []string{`Passed over the key "score".`},
	}, file)
}

func TestABadFileIsRefusedWithItsLine(t *testing.T) {
	t.Parallel()
	const good = `{"prompt": "a", "chosen": "b", "rejected": "c"}` + "\n"
	for text, want := range map[string]string{
		"":                                      "The file holds no pair",
		"prompt,chosen,rejected\n":              "Line 1 has \"prompt,chosen,reject\" where a JSON object should start",
		good + `{"prompt": "a", "chosen": "b"}`: `Line 2: The pair needs both "chosen" and "rejected"`,
		good + good[:20]:                        "Line 2",
		`{"promt": "a", "chosen": "b", "rejected": "c"}`:                            `Did you mean "prompt"?`,
		"{\"prompt\": \"caf\xe9\", \"chosen\": \"b\", \"rejected\": \"c\"}":         "Line 1: The pair is not UTF-8",
		`{"prompt": "a", "chosen": [], "rejected": []}`:                             "must differ in their last message only",
		`{"chosen": [{"role": "user", "content": "a"}], "rejected": "c"}`:           "must differ in their last message only",
		`{"prompt": [{"role": "cat", "content": "a"}], "chosen": 1, "rejected": 2}`: `the role "cat"`,
		strings.Repeat(good, MaxPairs+1):                                            "more than 50,000 pairs",
	} {
		_, err := ReadPairs(strings.NewReader(text))
		require.ErrorContains(t, err, want)
		_, internal := fault.Split(err)
		assert.NoError(t, internal)
	}
}

type blanks struct{}

func (blanks) Read(p []byte) (int, error) {
	return copy(p, "#"+strings.Repeat(" ", max(0, len(p)-2))+"\n"), nil
}

func TestAnEndlessFileIsRefused(t *testing.T) {
	t.Parallel()
	_, err := ReadPairs(io.MultiReader(strings.NewReader(`{"chosen": "b", "rejected": "c"}`+"\n"), blanks{}))
	assert.ErrorContains(t, err, "larger than 128 MiB")
}
