package resolvers

import (
	"context"

	"entgo.io/contrib/entgql"
	"github.com/99designs/gqlgen/graphql"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/arena"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func (r *battleResolver) Outcome(ctx context.Context, obj *arena.Battle) (*rating.Outcome, error) {
	return obj.Outcome, nil
}

func (r *mutationResolver) BattleCreate(ctx context.Context, input arena.BattleInput) (*graph.BattlePayload, error) {
	return battled(r.s.Arena.Open(ctx, input))
}

func (r *mutationResolver) BattleVote(ctx context.Context, input graph.BattleVoteInput) (*graph.BattlePayload, error) {
	voted, err := r.s.Arena.Vote(ctx, arena.VoteInput(input))
	if err == nil && selectsCounts(ctx, graphql.GetFieldContext(ctx).Field.Selections) {
		r.s.Arena.AwaitCount(ctx)
	}
	return battled(voted, err)
}

func (r *mutationResolver) BattleSkip(ctx context.Context, input graph.BattleSkipInput) (*graph.BattlePayload, error) {
	return battled(r.s.Arena.Skip(ctx, arena.SkipInput(input)))
}

func (r *mutationResolver) VoterErase(ctx context.Context, input graph.VoterEraseInput) (*graph.VoterErasePayload, error) {
	erased, err := r.s.Arena.Erase(ctx, input.Voter, input.Developer)
	if err != nil {
		faults, err := userErrors(err)
		return &graph.VoterErasePayload{UserErrors: faults}, err
	}
	return &graph.VoterErasePayload{Battles: &erased.Battles, Replies: &erased.Replies}, nil
}

func (r *mutationResolver) VoterVoid(ctx context.Context, input graph.VoterVoidInput) (*graph.VoterVoidPayload, error) {
	return voterVoidPayload(r.s.Arena.Void(ctx, input.Voter, input.Developer))
}

func (r *mutationResolver) VoterRestore(ctx context.Context, input graph.VoterVoidInput) (*graph.VoterVoidPayload, error) {
	return voterVoidPayload(r.s.Arena.Restore(ctx, input.Voter, input.Developer))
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

func (r *queryResolver) Battles(ctx context.Context, first *int, after *entgql.Cursor[string], submission *string, where *arena.BattleFilter, opened bool) (*graph.BattleConnection, error) {
	first, err := r.pageSize(first, nil, after)
	if err != nil {
		return nil, err
	}
	// One more than the page tells whether another follows.
	list := arena.BattleList{Submission: orEmpty(submission), Opened: opened, Limit: *first + 1}
	if where != nil {
		list.BattleFilter = *where
	}
	if after != nil {
		list.BeforeID = after.ID
	}
	battles, err := r.s.Arena.Battles(ctx, list)
	page := &graph.BattleConnection{PageInfo: &entgql.PageInfo[string]{HasPreviousPage: after != nil, HasNextPage: len(battles) > *first}}
	for _, b := range battles[:min(*first, len(battles))] {
		edge := &graph.BattleEdge{Node: b, Cursor: entgql.Cursor[string]{ID: b.ID}}
		page.Edges, page.PageInfo.EndCursor = append(page.Edges, edge), &edge.Cursor
		page.PageInfo.StartCursor = &page.Edges[0].Cursor
	}
	return page, err
}

func (r *Resolver) Battle() graph.BattleResolver { return &battleResolver{r} }

type battleResolver struct{ *Resolver }
