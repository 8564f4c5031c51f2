package resolvers

import (
	"context"
	"errors"

	"entgo.io/contrib/entgql"
	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/arena/abtest"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func (r *aBTestResolver) Detail(ctx context.Context, obj *ent.ABTest) (*string, error) {
	return abtest.Detail(obj), nil
}

func (r *aBTestResolver) Evidence(ctx context.Context, obj *ent.ABTest) (float64, error) {
	return rating.ABEvidence(obj.AWins, obj.BWins), nil
}

func (r *mutationResolver) AbTestCreate(ctx context.Context, input abtest.Input) (*graph.ABTestPayload, error) {
	return tested(r.s.Arena.ABTests.Create(ctx, input))
}

func (r *mutationResolver) AbTestCancel(ctx context.Context, input graph.ABTestCancelInput) (*graph.ABTestPayload, error) {
	r.s.Arena.AwaitCount(ctx) // A vote may have ended it.
	return tested(r.s.Arena.ABTests.Cancel(ctx, input.AbTest))
}

func (r *queryResolver) AbTest(ctx context.Context, id string) (*ent.ABTest, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	return orNull(r.s.DB.Read.ABTest.Get(ctx, id))
}

func (r *queryResolver) AbTests(ctx context.Context, first *int, after *entgql.Cursor[string], last *int, before *entgql.Cursor[string], statusIn []entabtest.Status) (*ent.ABTestConnection, error) {
	first, err := r.pageSize(first, last, after, before)
	if err := errors.Join(viewer.Require(ctx, viewer.Developer), err); err != nil {
		return nil, err
	}
	query := r.s.DB.Read.ABTest.Query()
	if len(statusIn) > 0 {
		query.Where(entabtest.StatusIn(statusIn...))
	}
	newest := &ent.ABTestOrder{Field: ent.DefaultABTestOrder.Field, Direction: entgql.OrderDirectionDesc}
	return query.Paginate(ctx, after, first, before, last, ent.WithABTestOrder(newest))
}

func (r *Resolver) ABTest() graph.ABTestResolver { return &aBTestResolver{r} }

type aBTestResolver struct{ *Resolver }
