package resolvers

import (
	"context"

	"entgo.io/contrib/entgql"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/arena"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func (r *mutationResolver) BattleCreate(ctx context.Context, input arena.BattleInput) (*graph.BattlePayload, error) {
	return battled(r.s.Arena.Open(ctx, input))
}

func (r *mutationResolver) BattleVote(ctx context.Context, input graph.BattleVoteInput) (*graph.BattlePayload, error) {
	return battled(r.s.Arena.Vote(ctx, input.Battle, input.Voter, input.Outcome))
}

func (r *mutationResolver) BattleSkip(ctx context.Context, input graph.BattleSkipInput) (*graph.BattlePayload, error) {
	return battled(r.s.Arena.Skip(ctx, input.Battle, input.Voter))
}

func (r *mutationResolver) VoterErase(ctx context.Context, input graph.VoterEraseInput) (*graph.VoterErasePayload, error) {
	erased, err := r.s.Arena.Erase(ctx, input.Voter, input.Developer)
	if err != nil {
		faults, err := userErrors(err)
		return &graph.VoterErasePayload{UserErrors: faults}, err
	}
	return &graph.VoterErasePayload{Battles: &erased}, nil
}

func (r *queryResolver) Battle(ctx context.Context, id string) (*arena.Battle, error) {
	if err := viewer.Require(ctx, viewer.Developer, viewer.Frontend); err != nil {
		return nil, err
	}
	return orNull(r.s.Arena.Battle(ctx, id))
}

func (r *queryResolver) OpenBattles(ctx context.Context, voter *string) ([]*arena.Battle, error) {
	return r.s.Arena.Unvoted(ctx, voter, r.s.MaxPage)
}

func (r *queryResolver) Battles(ctx context.Context, first *int, after *entgql.Cursor[string], submission *string) (*graph.BattleConnection, error) {
	first, err := r.pageSize(first, nil, after)
	if err != nil {
		return nil, err
	}
	var beforeID string
	if after != nil {
		beforeID = after.ID
	}
	// One more than the page tells whether another follows.
	battles, err := r.s.Arena.Shared(ctx, orEmpty(submission), beforeID, *first+1)
	page := &graph.BattleConnection{PageInfo: &entgql.PageInfo[string]{HasPreviousPage: after != nil, HasNextPage: len(battles) > *first}}
	for _, b := range battles[:min(*first, len(battles))] {
		edge := &graph.BattleEdge{Node: b, Cursor: entgql.Cursor[string]{ID: b.ID}}
		page.Edges, page.PageInfo.EndCursor = append(page.Edges, edge), &edge.Cursor
		page.PageInfo.StartCursor = &page.Edges[0].Cursor
	}
	return page, err
}
