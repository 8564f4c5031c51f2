package chat

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/internal/replytext"
)

func TestAFlawedCandidateNeverBeatsOneWithAMilderFlaw(t *testing.T) {
	t.Parallel()
	candidates := []Candidate{{Reward: new(-9.0)}, {Reward: new(-8.0)}, {Reward: new(-10.0)}}
	for i, flaw := range []replytext.Flaw{replytext.Cut, replytext.Unfinished, replytext.Loop, replytext.Repeat, replytext.Echo, replytext.Empty} {
		candidates = append(candidates, Candidate{Reward: new(float64(i)), Flaw: &flaw})
	}
	assert.Equal(t, 1, best(candidates))
	for i := 3; i < len(candidates); i++ {
		assert.Zero(t, best(candidates[i:]))
	}
}

func TestOnlyACutReplyIsTrimmedAndOnlyIfAsked(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		truncated, trims bool
		text             string
		ending           replytext.Ending
	}{
		{false, true, "Yes. And so", replytext.Natural},
		{true, false, "Yes. And so", replytext.Broken},
		{true, true, "Yes.", replytext.Halved},
	} {
		text, ending := finish(" Yes. And so", c.truncated, c.trims)
		assert.Equal(t, []any{c.text, c.ending}, []any{text, ending})
	}
}

func TestAStreamLosesItsThinking(t *testing.T) {
	t.Parallel()
	var got string
	onText, end := withoutThinking(func(piece string) { got += piece })
	for _, piece := range []string{"<thi", "nk>Hm.</think>", "1 <"} {
		onText(piece)
	}
	end()
	assert.Equal(t, "1 <", got)
}
