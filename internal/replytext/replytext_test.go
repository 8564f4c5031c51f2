package replytext

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tiltyard/tiltyard/internal/prompt"
)

func TestACutReplyGoesBackToItsLastWholeSentenceOrLine(t *testing.T) {
	t.Parallel()
	// | marks the place to go back to.
	for _, marked := range []string{
		"It is blue.| The reason is that",
		"It is blue. Really!|",
		`She said "stop."| Then he`,
		"It costs 3.50 in all.| Ask Dr. J. Smith, e.g. at",
		"That was 1999.| The year",
		"Tips:\n1. Sleep well\n2. Eat well|\n3.",
		"Tips:\n1. Sleep well|\n**2. Eat",
		"Bake it.| You will need:\n\n- two c",
		"You will need:|\n\n- two c",
		"Waves break,\nthe gulls cry.|\nSalt air,\nand",
		"Oh!\nThe waves break on the shore,\nthe gulls cry in the wind,|\nand the",
		"Hello. *waves at you*|",
		"*smiles.*| And th",
		"Like so.|\n```python\nprint(a. b",
		"Like so:\n```python\na = 1|\nprint(a",
		"```\na = 1\n```|\nThis sets",
		"```\ndef add(a, b):\n  return a + b\n```|\nUse:\n```\nadd(1, 2)\nadd(",
		"今日は晴れです。|明日は",
		"Line one|\r\nline t",
	} {
		want, rest, _ := strings.Cut(marked, "|")
		got, ending := TrimUnfinished(" " + want + rest)
		assert.Equal(t, want, got)
		assert.Equal(t, map[bool]Ending{true: Halved, false: Trimmed}[len(rest) > len(want)+1], ending, marked)
	}
	for _, text := range []string{"", "one long sentence that never", "1. The first", "see example.com for", "Ask Mr. Smith"} {
		got, ending := TrimUnfinished(text + " ")
		assert.Equal(t, text, got)
		assert.Equal(t, Broken, ending, text)
	}
}

func TestTrimmingKeepsABeginningOfTheText(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"a", "É", "1", " ", "\u00a0", "\n", ".", ",", "。", "*", `"`, "```"})).Draw(t, "pieces"), "")
		got, _ := TrimUnfinished(text)
		require.True(t, strings.HasPrefix(strings.TrimSpace(text), got))
		require.Equal(t, strings.TrimSpace(text) == "", got == "")
	})
}

func TestFlaws(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		question, reply string
		want            Flaw
	}{
		{"What is the capital of France?", "The capital of France is Paris.", ""},
		{"Tea or coffee?", "Tea.", ""},
		{"hi", "hi there", ""},
		{"List some.", "Here:\n1. Figs\n2. Pears", ""},
		{"hi", "Great to see you! 😊", ""},
		{"hi", " \n", Empty},
		{"hi", "Hi!", Echo},
		{"???", "???", Echo},
		{"Hola, ¿cómo estás?", "¡Hola! ¿Cómo estás? 🌳", Echo},
		{"Hola, ¿cómo estás?", "¡Cómo estás? 😊", Echo},
		{"Suggest a name for a gray cat.", "A gray cat!", Echo},
		{"请告诉我今天天气怎么样", "今天天气怎么样？", Echo},
		{"And then?", "Welcome to my little bakery by the sea!", Repeat},
		{"And then?", "Good morning", Repeat},
		{"hi", "I like it. I like it. I like it. I like it.", Loop},
		{"hi", "The sea is such a wonderful place, and I walk along it on my way to work each day of the week, " +
			"with deep blue and deep blue-green and deep blue-blue-blue and deep blue-green-blue and deep blue...", Loop},
		{"Write a poem about the sea.", "A poem about the sea? I like it there. I will try my hand at a poem about the sea.", Loop},
		{"Write a poem about the sea.", "Here is a poem about the sea. The waves roll in, and the waves roll out.", ""},
		{"hi", "So funny " + strings.Repeat("ha", 20), Loop},
		{"hi", "Here are some ideas:", Unfinished},
		{"hi", "Why did it cross the road? The answer is", Unfinished},
	} {
		critic := NewCritic(prompt.Conversation{Messages: []prompt.Message{
			{Sender: prompt.User, Text: "Good morning!"},
			{Sender: prompt.Bot, Text: "Oh, hello. Welcome to my little bakery by the sea."},
			{Sender: prompt.User, Text: c.question},
		}})
		assert.Equal(t, c.want, critic.Flaw(c.reply, Natural), c.reply)
	}
	critic := NewCritic(prompt.Conversation{})
	assert.Empty(t, critic.Flaw("It is blue.", Trimmed))
	assert.Equal(t, Cut, critic.Flaw("Well.", Halved))
	assert.Equal(t, Unfinished, critic.Flaw("It is", Broken))
}
