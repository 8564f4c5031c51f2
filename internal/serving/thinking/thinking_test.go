package thinking_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/serving/thinking"
)

func TestTheFilterHidesThinkingHoweverTheTextIsSplit(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]struct {
		visible string
		thought bool
	}{
		"<think>Hm <b>é</thin.</think>\n\nHé": {"\n\nHé", true},
		"<think>\n\n</think>Hi":               {"Hi", false},
		"a<thought>b</thought>c[THINK]d":      {"ac", true},
		"<thinking>a</think>b</thinking>c":    {"c", true},
		"<think>never closed</thi":            {"", true},
		"Done. <think>Hm</think>":             {"Done. ", true},
		"In a <think></think> pair.":          {"In a <think></think> pair.", false},
		"Use `<think>`, then go on.":          {"Use `<think>`, then go on.", false},
		"```\n<think>\n```":                   {"```\n<think>\n```", false},
		"<think>a</think>Say “[THINK]”.":      {"Say “[THINK]”.", true},
		"</think>Hi":                          {"Hi", false},
		"1 < 2 [so] <thin> <<think":           {"1 < 2 [so] <thin> <<think", false},
	} {
		for size := 1; size <= len(text); size++ {
			var f thinking.Filter
			visible := ""
			for from := 0; from < len(text); from += size {
				visible += f.Add(text[from:min(from+size, len(text))])
			}
			require.Equal(t, want.visible, visible+f.End(), "%q in pieces of %d", text, size)
			require.Equal(t, want.thought, f.Thought(), text)
		}
	}
}

func TestStripHidesThinkingThatThePromptOpened(t *testing.T) {
	t.Parallel()
	require.Equal(t, "Hi <", thinking.Strip("They greet me.</think>Hi <"))
	require.Equal(t, "Hi!", thinking.Strip("They greet me, so I say hi </think>Hi!"))
	require.Equal(t, "Hi!", thinking.Strip("I use a ```python block.\n</think>Hi!"))
	for _, mention := range []string{"Split at `</think>`.", "`</think>` ends it.", `"<think>" opens it.`, "Use **<think>** here.", "Like so:\n```\n</think>\n```"} {
		require.Equal(t, mention, thinking.Strip(mention))
	}
	require.Equal(t, "Hi", thinking.Strip("They ask of `</think>`.\n</think>Hi"))
	require.Equal(t, "ac", thinking.Strip("a<think>b</think>c"))
}
