package resolvers

import (
	"context"

	"entgo.io/contrib/entgql"
	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/arena/experiment"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func (r *aBTestResolver) Detail(ctx context.Context, obj *ent.ABTest) (*string, error) {
	return experiment.Detail(obj), nil
}

func (r *aBTestResolver) Evidence(ctx context.Context, obj *ent.ABTest) (float64, error) {
	return rating.ABEvidence(obj.AWins, obj.BWins), nil
}

func (r *mutationResolver) AbTestCreate(ctx context.Context, input experiment.ABTestInput) (*graph.ABTestPayload, error) {
	return tested(r.s.Arena.Experiments.CreateABTest(ctx, input))
}

func (r *mutationResolver) AbTestCancel(ctx context.Context, input graph.ABTestCancelInput) (*graph.ABTestPayload, error) {
	r.s.Arena.AwaitCount(ctx) // A vote may have ended it.
	return tested(r.s.Arena.Experiments.CancelABTest(ctx, input.AbTest))
}

func (r *queryResolver) AbTest(ctx context.Context, id string) (*ent.ABTest, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	return orNull(r.s.Arena.Experiments.ABTests().Where(entabtest.ID(id)).Only(ctx))
}

func (r *queryResolver) AbTests(ctx context.Context, first *int, after *entgql.Cursor[string], last *int, before *entgql.Cursor[string], statusIn []entabtest.Status) (*ent.ABTestConnection, error) {
	return r.experimentRows(ctx, r.s.Arena.Experiments.ABTests(), first, after, last, before, statusIn)
}

func (r *Resolver) ABTest() graph.ABTestResolver { return &aBTestResolver{r} }

type aBTestResolver struct{ *Resolver }
