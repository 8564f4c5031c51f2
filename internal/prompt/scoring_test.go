package prompt

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
)

func TestForScoring(t *testing.T) {
	bert := model.Vocabulary{Prefix: []int32{cls}, Suffix: []int32{sep}}
	f := Formatter{BotTemplate: "{message};", UserTemplate: "{message};", ResponseTemplate: ">"}
	score := func(limit int, candidates ...string) (texts []string) {
		inputs, err := ForScoring(t.Context(), NewEncoder(bert, runes{}), Scoring{Formatter: f, MaxTokens: limit}, Conversation{Messages: say("older", "new")}, candidates)
		require.NoError(t, err)
		for _, input := range inputs {
			ids := input.Tokens
			require.LessOrEqual(t, len(ids), limit)
			require.Equal(t, []int32{cls, sep}, []int32{ids[0], ids[len(ids)-1]})
			require.Equal(t, string(ids[1:len(ids)-1]), input.Text, "the owner is shown what was read")
			texts = append(texts, input.Text)
		}
		return texts
	}
	assert.Equal(t, []string{"older;new;>a"}, score(100, "a"))
	assert.Equal(t, []string{"er;new;>a", "er;new;>bbbb"}, score(14, "a", "bbbb"), "both see the same context")
	assert.Equal(t, []string{">a", "6789"}, score(6, "a", "123456789"), "a short one is not cut for a long one")
	f.TruncateByMessage = true
	assert.Equal(t, []string{"new;>a", "new;>bbbb"}, score(14, "a", "bbbb"))
}

func TestAFinishedReplyIsScoredAsItsCandidateWas(t *testing.T) {
	inputs, err := ForScoring(t.Context(), NewEncoder(model.Vocabulary{}, runes{}), Scoring{Formatter: Transcript(), MaxTokens: 100},
		Conversation{Messages: say("Hi")}, []string{" Hello", "Hello"})
	require.NoError(t, err)
	assert.Equal(t, "User: Hi\nBot: Hello", inputs[0].Text)
	assert.Equal(t, inputs[0], inputs[1])
}

func TestADecoderIsReadAtItsEndToken(t *testing.T) {
	const end, turnEnd = -10, -11
	info := model.Info{EndToken: "</s>", Vocabulary: model.Vocabulary{Controls: map[string]int32{"</s>": end, "<|im_end|>": turnEnd}}}
	s := Scoring{Formatter: Transcript(), Ending: ScoringEnding(Transcript(), info), MaxTokens: 8}
	inputs, err := ForScoring(t.Context(), NewEncoder(info.Vocabulary, runes{}), s, Conversation{Messages: say("Hi")}, []string{" a long </s>.\n"})
	require.NoError(t, err)
	assert.Equal(t, append([]int32("g </s>."), end), inputs[0].Tokens, "a typed end token stays text, and the real one survives the cut")

	assert.Equal(t, "<|im_end|>\n", ScoringEnding(preset(t, ChatML), info), "a chat template ends its own turn")
	info.Vocabulary.Padding = new(int32(end))
	assert.Empty(t, ScoringEnding(Transcript(), info), "transformers reads the last token that is no padding")
}
