package resolvers

import (
	"context"

	"github.com/tiltyard/tiltyard/graph"
)

func (r *mutationResolver) VoterTokenCreate(ctx context.Context, input graph.VoterTokenCreateInput) (*graph.VoterTokenPayload, error) {
	return issued(r.s.Tokens.ForVoter(ctx, input.Voter, input.Seconds))
}

func (r *mutationResolver) VisitorTokenCreate(ctx context.Context) (*graph.VoterTokenPayload, error) {
	return issued(r.s.Tokens.ForVisitor(ctx))
}
