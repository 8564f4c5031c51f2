package remote_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving/remote"
)

func TestMessagesAreCutAsAPromptIs(t *testing.T) {
	t.Parallel()
	long := func(name string) string { return name + " begins " + strings.Repeat("é ", 33_000) + name + " ends" }
	messages, err := remote.Messages(t.Context(), prompt.Conversation{Memory: long("memory"), Prompt: long("example"), Messages: []prompt.Message{
		{Sender: prompt.Bot, Text: "old"}, {Sender: prompt.User, Text: long("newest")},
	}}, 100)
	require.NoError(t, err)
	require.Len(t, messages, 2)
	require.Regexp(t, `^memory begins [é ]+$`, messages[0].Content)
	require.Regexp(t, `^[é ]+newest ends$`, messages[1].Content)
	require.InDelta(t, 200, len(messages[0].Content), 4)
	require.InDelta(t, 196, len(messages[1].Content), 4)
}

func TestTurnsAlternateFromTheUsersToTheUsers(t *testing.T) {
	t.Parallel()
	text := rapid.SampledFrom([]string{"", " \n", "hi", strings.Repeat("word ", 40)})
	turn := rapid.Custom(func(t *rapid.T) prompt.Message {
		return prompt.Message{Sender: rapid.SampledFrom([]prompt.Sender{prompt.User, prompt.Bot}).Draw(t, "sender"), Text: text.Draw(t, "text")}
	})
	rapid.Check(t, func(t *rapid.T) {
		c := prompt.Conversation{Memory: text.Draw(t, "memory"), Prompt: text.Draw(t, "example"), Messages: rapid.SliceOfN(turn, 1, 8).Draw(t, "turns")}
		messages, err := remote.Messages(t.Context(), c, rapid.IntRange(1, 300).Draw(t, "tokens"))
		require.NoError(t, err)
		if messages[0].Role == remote.System {
			messages = messages[1:]
		}
		require.Equal(t, 1, len(messages)%2)
		for i, m := range messages {
			require.Equal(t, []remote.Role{remote.User, remote.Assistant}[i%2], m.Role)
			require.NotEmpty(t, strings.TrimSpace(m.Content))
		}
	})
}

func TestALongClosingInstructionIsCutBeforeTheUsersWords(t *testing.T) {
	t.Parallel()
	c, err := prompt.FromOpenAI([]prompt.OpenAIMessage{
		{Role: "user", Content: "Where is my umbrella?"}, {Role: "system", Content: prompt.OpenAIContent(strings.Repeat("Be brief. ", 100))},
	})
	require.NoError(t, err)
	messages, err := remote.Messages(t.Context(), c, 11)
	require.NoError(t, err)
	require.Equal(t, []remote.Message{{Role: remote.User, Content: "Where is my umbrella?\n\nBe brief. Be brie"}}, messages)
}
