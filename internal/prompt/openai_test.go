package prompt_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

func fromOpenAI(list string) (prompt.Conversation, error) {
	var messages []prompt.OpenAIMessage
	if err := json.Unmarshal([]byte(list), &messages); err != nil {
		return prompt.Conversation{}, err
	}
	return prompt.FromOpenAI(messages)
}

func TestFromOpenAIKeepsEveryMessageInItsPlace(t *testing.T) {
	t.Parallel()
	user := func(text string) prompt.Message { return prompt.Message{Sender: prompt.User, Text: text} }
	bot := func(text string) prompt.Message { return prompt.Message{Sender: prompt.Bot, Text: text} }
	for name, c := range map[string]struct {
		messages string
		want     prompt.Conversation
	}{
		"SillyTavern": {`[
			{"role": "system", "content": "Write Mara's next reply."}, {"role": "system", "content": "Mara keeps a lighthouse."},
			{"role": "system", "content": "[Example Chat]"},
			{"role": "system", "name": "example_user", "content": "Cold?"}, {"role": "system", "name": "example_assistant", "content": "Aye."},
			{"role": "system", "content": "[Start a new Chat]"},
			{"role": "assistant", "name": "Mara", "content": "Come in."}, {"role": "user", "name": "Tom", "content": "A storm?"},
			{"role": "system", "content": "[Be brief.]"}]`,
			prompt.Conversation{
				BotName: "Mara", UserName: "Tom", Memory: "Write Mara's next reply.\n\nMara keeps a lighthouse.\n\n[Example Chat]",
				Prompt: "Tom: Cold?\nMara: Aye.\n[Start a new Chat]", Messages: []prompt.Message{bot("Come in."), {Sender: prompt.User, Text: "A storm?\n\n[Be brief.]", InstructionBytes: 13}},
			}},
		"notes after the bot's turn": {`[
			{"role": "assistant", "content": "a"}, {"role": "system", "content": "note"}, {"role": "user", "content": "b"},
			{"role": "assistant", "content": "c"}, {"role": "developer", "content": "go on"}]`,
			prompt.Conversation{Messages: []prompt.Message{bot("a"), user("note\n\nb"), bot("c"), user("go on")}}},
		"two turns of one side stay two": {`[{"role": "system", "content": ""}, {"role": "User", "content": "a"}, {"role": "user", "content": ""}]`,
			prompt.Conversation{Messages: []prompt.Message{user("a"), user("")}}},
		"another model's tools": {`[
			{"role": "user", "content": [{"type": "text", "text": "What"}, {"type": "text", "text": "time?"}]},
			{"role": "assistant", "content": null, "tool_calls": [{"id": "1"}]}, {"role": "tool", "tool_call_id": "1", "content": "12:00"},
			{"role": "assistant", "content": "Noon."}, {"role": "user", "content": "Thanks"}]`,
			prompt.Conversation{Messages: []prompt.Message{user("What\ntime?"), bot("Noon."), user("Thanks")}}},
	} {
		got, err := fromOpenAI(c.messages)
		require.NoError(t, err, name)
		require.Equal(t, c.want, got, name)
	}
}

func TestFromOpenAIRefusesWhatItCannotCarry(t *testing.T) {
	t.Parallel()
	for messages, says := range map[string]string{
		`[{"role": "narrator", "content": "a"}]`:                                  `"narrator"`,
		`[{"role": "user", "content": 7}]`:                                        "neither a text",
		`[{"role": "user", "content": [{"type": "image_url", "image_url": {}}]}]`: `"image_url"`,
		`[{"role": "user", "content": "a"}, {"role": "tool", "content": "b"}]`:    "result of a tool",
	} {
		_, err := fromOpenAI(messages)
		require.ErrorContains(t, err, says)
		require.Equal(t, "messages", fault.As(err).Field)
	}
}
