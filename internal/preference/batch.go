package preference

import (
	"context"
	"slices"

	"github.com/tiltyard/tiltyard/internal/prompt"
)

// batchReplies bounds a batch, so that an engine which also ranks live replies is never held for long.
const batchReplies = 8

// batch is some sides of pairs that answer one conversation, with each of their replies once.
type batch struct {
	conversation prompt.Conversation
	replies      []string
	sides        []batchSide
	// done is half the count of this batch's sides and of those before it.
	done int
}

// batchSide is a pair's place among all pairs, and that of one of its replies in the batch. sign is 1 for the chosen
// reply, and -1 for the rejected.
type batchSide struct {
	pair, reply int
	sign        float32
}

func (b *batch) place(reply string) int {
	if !slices.Contains(b.replies, reply) {
		b.replies = append(b.replies, reply)
	}
	return slices.Index(b.replies, reply)
}

// eachPrompt hands both sides of all pairs to read in batches, so that a conversation which many share is read once.
func eachPrompt(ctx context.Context, pairs []Pair, read func(batch) error) error {
	// Each side is a pair of its own here, with its reply as the chosen one.
	sides := make([]Pair, 0, 2*len(pairs))
	for _, p := range pairs {
		sides = append(sides, Pair{Conversation: p.Conversation, Chosen: p.Chosen}, Pair{Conversation: p.RejectedContext(), Chosen: p.Rejected})
	}
	groups, order := groupBy(sides, func(p Pair) Key { return hashOf(p.Conversation) }), indexesTo(len(sides))
	slices.SortStableFunc(order, func(a, b int) int { return groups[a] - groups[b] })
	var b batch
	for place, i := range order {
		b.conversation, b.done = sides[i].Conversation, (place+1)/2
		b.sides = append(b.sides, batchSide{i / 2, b.place(sides[i].Chosen), float32(1 - 2*(i%2))})
		if place+1 < len(order) && groups[order[place+1]] == groups[i] && len(b.replies) < batchReplies {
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

// ReadAll asks for the states of all replies as Train would, which fills a cache. progress counts pairs.
func ReadAll(ctx context.Context, given []Pair, states StateFunc, progress func(done, total int)) error {
	pairs := decisive(given)
	return eachPrompt(ctx, pairs, func(b batch) error {
		if _, err := states(ctx, b.conversation, b.replies); err != nil {
			return err
		}
		progress(b.done, len(pairs))
		return nil
	})
}
