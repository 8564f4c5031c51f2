package resolvers

import (
	"context"

	"entgo.io/contrib/entgql"
	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/arena/compare"
	"github.com/tiltyard/tiltyard/internal/arena/experiment"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func (r *experimentResolver) Comparison(ctx context.Context, obj *experiment.Experiment) (*ent.Comparison, error) {
	return r.s.Comparisons.OfExperiment(ctx, obj.ABTest)
}

func (r *mutationResolver) ExperimentCreate(ctx context.Context, input compare.ExperimentInput) (*graph.ExperimentPayload, error) {
	if input.Judged() {
		return experimentPayload(r.s.Comparisons.CreateExperiment(ctx, input))
	}
	return experimentPayload(r.s.Arena.Experiments.Create(ctx, input.Design))
}

func (r *mutationResolver) ExperimentCancel(ctx context.Context, input graph.ExperimentCancelInput) (*graph.ExperimentPayload, error) {
	r.s.Arena.AwaitCount(ctx) // A vote may have ended it.
	return experimentPayload(r.s.Arena.Experiments.Cancel(ctx, input.Experiment))
}

func (r *queryResolver) Experiment(ctx context.Context, id string) (*experiment.Experiment, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	row, err := orNull(r.s.Arena.Experiments.Query().Where(entabtest.ID(id)).Only(ctx))
	if row == nil {
		return nil, err
	}
	return r.s.Arena.Experiments.Show(row)[0], nil
}

func (r *queryResolver) Experiments(ctx context.Context, first *int, after *entgql.Cursor[string], last *int, before *entgql.Cursor[string], statusIn []entabtest.Status) (*graph.ExperimentConnection, error) {
	page, err := r.experimentRows(ctx, r.s.Arena.Experiments.Query(), first, after, last, before, statusIn)
	if err != nil {
		return nil, err
	}
	return r.experimentPage(page), nil
}

func (r *subscriptionResolver) Experiment(ctx context.Context, id string) (<-chan *experiment.Experiment, error) {
	return r.s.Arena.Experiments.Watch(ctx, id)
}

func (r *Resolver) Experiment() graph.ExperimentResolver { return &experimentResolver{r} }

type experimentResolver struct{ *Resolver }
