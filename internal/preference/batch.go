package preference

import (
	"context"
	"slices"

	"github.com/tiltyard/tiltyard/internal/prompt"
)

// batchReplies bounds a batch, so that an engine which also ranks live replies is never held for long.
const batchReplies = 8

// batch is some pairs of one conversation, with each of their replies once.
type batch struct {
	conversation prompt.Conversation
	replies      []string
	pairs        []batchPair
	// done counts the pairs of this batch and of those before it.
	done int
}

// batchPair is a pair's place among all pairs, and those of its replies in the batch.
type batchPair struct{ index, chosen, rejected int }

func (b *batch) place(reply string) int {
	if !slices.Contains(b.replies, reply) {
		b.replies = append(b.replies, reply)
	}
	return slices.Index(b.replies, reply)
}

// eachPrompt hands all pairs to read in batches, so that a conversation which many pairs share is read once.
func eachPrompt(ctx context.Context, pairs []Pair, read func(batch) error) error {
	groups, order := groupBy(pairs, func(p Pair) Key { return hashOf(p.Conversation) }), indexesTo(len(pairs))
	slices.SortStableFunc(order, func(a, b int) int { return groups[a] - groups[b] })
	var b batch
	for place, i := range order {
		b.conversation, b.done = pairs[i].Conversation, place+1
		b.pairs = append(b.pairs, batchPair{i, b.place(pairs[i].Chosen), b.place(pairs[i].Rejected)})
		if b.done < len(order) && groups[order[b.done]] == groups[i] && len(b.replies)+2 <= batchReplies {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := read(b); err != nil {
			return err
		}
		b = batch{}
	}
	return nil
}
