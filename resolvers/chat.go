package resolvers

import (
	"context"

	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/chat"
)

func (r *chatEventResolver) UserErrors(ctx context.Context, obj *chat.Event) ([]*graph.UserError, error) {
	return userErrors(obj.Err)
}

func (r *mutationResolver) Chat(ctx context.Context, input graph.ChatInput) (*graph.ChatPayload, error) {
	reply, err := r.s.Chat.Chat(ctx, input.Submission, *input.Conversation, r.chatOptions(input))
	faults, err := userErrors(err)
	return &graph.ChatPayload{Reply: reply, UserErrors: faults}, err
}

func (r *subscriptionResolver) ChatStream(ctx context.Context, input graph.ChatInput) (<-chan *chat.Event, error) {
	return r.s.Chat.Stream(ctx, input.Submission, *input.Conversation, r.chatOptions(input)), nil
}

func (r *Resolver) ChatEvent() graph.ChatEventResolver { return &chatEventResolver{r} }

type chatEventResolver struct{ *Resolver }
