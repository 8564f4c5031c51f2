package prompt

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tiltyard/tiltyard/internal/model"
)

var thinking = model.Vocabulary{Controls: chatML.Controls, Literals: map[string]int32{"<think>": -5}}

type countedCalls struct{ calls int }

func (c *countedCalls) Tokenize(_ context.Context, text string) ([]int32, error) {
	c.calls++
	return []rune(text), nil
}

func TestAddedTokensThatAreCutCostNoCallsToTheEngine(t *testing.T) {
	const maxTokens = 500
	var flood strings.Builder
	for i := 0; flood.Len() < 40_000; i++ {
		fmt.Fprint(&flood, "<think>", i)
	}
	for name, c := range map[string]Conversation{
		"message":  {Messages: say(flood.String())},
		"memory":   {Memory: flood.String(), Messages: say("hi")},
		"prompt":   {Prompt: flood.String(), Messages: say("hi")},
		"messages": {Messages: say(strings.Split(flood.String(), "<think>")...)},
	} {
		var building, scoring countedCalls
		built, err := Build(t.Context(), NewEncoder(thinking, &building), preset(t, ChatML), c, maxTokens)
		require.NoError(t, err)
		assert.Greater(t, len(built.Tokens), maxTokens/2, name)
		_, err = ForScoring(t.Context(), NewEncoder(thinking, &scoring), Scoring{Formatter: preset(t, ChatML), MaxTokens: maxTokens}, c, []string{"a", "b"})
		require.NoError(t, err)
		// The whole text has 3,700 stretches.
		assert.Less(t, max(building.calls, scoring.calls), maxTokens/2, name)
	}
}

func TestAnEndingHasTheLastTokensOfTheWhole(t *testing.T) {
	segment := rapid.Custom(func(t *rapid.T) model.Segment {
		text := rapid.SampledFrom([]string{"<|im_end|>", "<think>", "ab", "é", strings.Repeat("<think>x", 40)}).Draw(t, "text")
		return model.Segment{Text: text, Template: rapid.Bool().Draw(t, "template")}
	})
	rapid.Check(t, func(t *rapid.T) {
		segments, tokens := rapid.SliceOf(segment).Draw(t, "segments"), rapid.IntRange(1, 60).Draw(t, "tokens")
		trim := &trimmer{ctx: t.Context(), encoder: NewEncoder(thinking, runes{})}
		whole, end := trim.encode(segments...), trim.encode(trim.ending(tokens, segments)...)
		require.Equal(t, thinking.CutLeft(whole, tokens), thinking.CutLeft(end, tokens))
	})
}
