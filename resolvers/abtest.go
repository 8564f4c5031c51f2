package resolvers

import (
	"context"
	"errors"

	"entgo.io/contrib/entgql"
	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/arena"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func (r *aBTestResolver) Evidence(ctx context.Context, obj *ent.ABTest) (float64, error) {
	return rating.ABEvidence(obj.AWins, obj.BWins), nil
}

func (r *mutationResolver) AbTestCreate(ctx context.Context, input arena.ABTestInput) (*graph.ABTestPayload, error) {
	return tested(r.s.Arena.CreateABTest(ctx, input))
}

func (r *mutationResolver) AbTestCancel(ctx context.Context, input graph.ABTestCancelInput) (*graph.ABTestPayload, error) {
	return tested(r.s.Arena.CancelABTest(ctx, input.AbTest))
}

func (r *queryResolver) AbTest(ctx context.Context, id string) (*ent.ABTest, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	return orNull(r.s.DB.Read.ABTest.Get(ctx, id))
}

func (r *queryResolver) AbTests(ctx context.Context, first *int, after *entgql.Cursor[string], last *int, before *entgql.Cursor[string], statusIn []abtest.Status) (*ent.ABTestConnection, error) {
	first, err := r.pageSize(first, last, after, before)
	if err := errors.Join(viewer.Require(ctx, viewer.Developer), err); err != nil {
		return nil, err
	}
	query := r.s.DB.Read.ABTest.Query()
	if len(statusIn) > 0 {
		query.Where(abtest.StatusIn(statusIn...))
	}
	newest := &ent.ABTestOrder{Field: ent.DefaultABTestOrder.Field, Direction: entgql.OrderDirectionDesc}
	return query.Paginate(ctx, after, first, before, last, ent.WithABTestOrder(newest))
}

func (r *Resolver) ABTest() graph.ABTestResolver { return &aBTestResolver{r} }

type aBTestResolver struct{ *Resolver }
