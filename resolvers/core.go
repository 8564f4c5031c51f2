package resolvers

import (
	"context"

	"github.com/tiltyard/tiltyard/ent"
	rowid "github.com/tiltyard/tiltyard/ent/id"
	"github.com/tiltyard/tiltyard/graph"
)

func (r *queryResolver) Node(ctx context.Context, id string) (ent.Noder, error) {
	load, known := nodes[rowid.Prefix(id)]
	if !known {
		return nil, nil
	}
	node, err := load(ctx, r.s, id)
	if err != nil {
		return nil, ent.MaskNotFound(err)
	}
	return node, nil
}

func (r *Resolver) Mutation() graph.MutationResolver { return &mutationResolver{r} }

func (r *Resolver) Query() graph.QueryResolver { return &queryResolver{r} }

func (r *Resolver) Subscription() graph.SubscriptionResolver { return &subscriptionResolver{r} }

type (
	mutationResolver     struct{ *Resolver }
	queryResolver        struct{ *Resolver }
	subscriptionResolver struct{ *Resolver }
)
