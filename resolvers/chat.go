package resolvers

import (
	"context"

	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/chat"
)

func (r *mutationResolver) Chat(ctx context.Context, input graph.ChatInput) (*graph.ChatPayload, error) {
	reply, err := r.s.Chat.Chat(ctx, input.Submission, *input.Conversation, chat.Options{Seed: seedOf(input.Seed)})
	faults, err := userErrors(err)
	return &graph.ChatPayload{Reply: reply, UserErrors: faults}, err
}
