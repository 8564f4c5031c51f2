package prompt

import (
	"context"
	"slices"

	"github.com/tiltyard/tiltyard/internal/model"
)

// bytesPerToken is more than any real text averages. It bounds how much of a long conversation is
// tokenized only to be cut.
const bytesPerToken = 32

// ForScoring returns a classifier's inputs: the end of the conversation followed by each candidate,
// in at most maxTokens tokens.
//
// All candidates lose the same tokens from the left, as many as the longest needs. They are thus
// judged on the same context, and the engine reads it once.
func ForScoring(ctx context.Context, e *Encoder, f Formatter, c Conversation, candidates []string, maxTokens int) ([][]int32, error) {
	l, err := f.parse()
	if err != nil {
		return nil, err
	}
	t := &trimmer{ctx: ctx, encoder: e, layout: l}
	input := func(c Conversation, candidate string) []int32 {
		return t.encode(append(l.render(c), model.Segment{Text: candidate})...)
	}

	c.Messages = Newest(c.Messages, maxTokens*bytesPerToken)
	if f.TruncateByMessage {
		all, longest := c.Messages, slices.MaxFunc(candidates, func(a, b string) int { return len(a) - len(b) })
		kept := largest(len(all), func(n int) bool {
			c.Messages = all[len(all)-n:]
			return len(input(c, longest)) <= maxTokens
		})
		c.Messages = all[len(all)-max(kept, 1):]
	}

	inputs, excess := make([][]int32, len(candidates)), 0
	for i, candidate := range candidates {
		inputs[i] = input(c, candidate)
		excess = max(excess, len(inputs[i])-maxTokens)
	}
	// The conversation's last token may merge with a candidate's first, so it is not shared.
	shared := max(0, len(input(c, ""))-len(e.vocabulary.Prefix)-len(e.vocabulary.Suffix)-1)
	if t.err != nil {
		return nil, t.err
	}
	for i, ids := range inputs {
		inputs[i] = e.vocabulary.CutLeft(ids, min(len(ids)-min(excess, shared), maxTokens))
	}
	return inputs, nil
}

// Newest drops the oldest messages that are not needed to fill maxBytes. The newest always stays.
func Newest(messages []Message, maxBytes int) []Message {
	for i := len(messages) - 1; i > 0; i-- {
		if maxBytes -= len(messages[i].Text); maxBytes <= 0 {
			return messages[i:]
		}
	}
	return messages
}
