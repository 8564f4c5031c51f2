package resolvers

import (
	"context"
	"errors"

	"entgo.io/contrib/entgql"
	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/comparison"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/arena/compare"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func (r *comparisonResolver) Submissions(ctx context.Context, obj *ent.Comparison) ([]*ent.Submission, error) {
	subs, err := obj.Submissions(ctx)
	return oldestFirst(subs, func(s *ent.Submission) string { return s.ID }), err
}

func (r *comparisonResolver) Standings(ctx context.Context, obj *ent.Comparison) ([]*compare.Standing, error) {
	return compare.Standings(obj), nil
}

func (r *comparisonResolver) NextMatch(ctx context.Context, obj *ent.Comparison) (*compare.Match, error) {
	return r.s.Comparisons.NextMatch(ctx, obj)
}

func (r *mutationResolver) ComparisonCreate(ctx context.Context, input compare.Input) (*graph.ComparisonPayload, error) {
	return compared(r.s.Comparisons.Create(ctx, input))
}

func (r *mutationResolver) ComparisonVote(ctx context.Context, input graph.ComparisonVoteInput) (*graph.ComparisonPayload, error) {
	return compared(r.s.Comparisons.Vote(ctx, input.Match, input.Outcome))
}

func (r *mutationResolver) ComparisonDelete(ctx context.Context, input graph.ComparisonDeleteInput) (*graph.ComparisonDeletePayload, error) {
	faults, err := userErrors(r.s.Comparisons.Delete(ctx, input.Comparison))
	return &graph.ComparisonDeletePayload{UserErrors: faults}, err
}

func (r *queryResolver) Comparison(ctx context.Context, id string) (*ent.Comparison, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	return orNull(r.s.Comparisons.Query().Where(comparison.ID(id)).Only(ctx))
}

func (r *queryResolver) Comparisons(ctx context.Context, first *int, after *entgql.Cursor[string], last *int, before *entgql.Cursor[string]) (*ent.ComparisonConnection, error) {
	first, err := r.pageSize(first, last, after, before)
	if err := errors.Join(viewer.Require(ctx, viewer.Developer), err); err != nil {
		return nil, err
	}
	newest := &ent.ComparisonOrder{Field: ent.DefaultComparisonOrder.Field, Direction: entgql.OrderDirectionDesc}
	return r.s.Comparisons.Query().Paginate(ctx, after, first, before, last, ent.WithComparisonOrder(newest))
}

func (r *Resolver) Comparison() graph.ComparisonResolver { return &comparisonResolver{r} }

type comparisonResolver struct{ *Resolver }
