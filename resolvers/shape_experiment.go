package resolvers

import (
	"context"
	"errors"

	"entgo.io/contrib/entgql"

	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/arena/experiment"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func experimentPayload(e *experiment.Experiment, err error) (*graph.ExperimentPayload, error) {
	faults, err := userErrors(err)
	return &graph.ExperimentPayload{Experiment: e, UserErrors: faults}, err
}

// experimentRows reads a page of experiments or of A/B tests, newest first.
func (r *Resolver) experimentRows(
	ctx context.Context, query *ent.ABTestQuery, first *int, after *entgql.Cursor[string], last *int, before *entgql.Cursor[string], statusIn []entabtest.Status,
) (*ent.ABTestConnection, error) {
	first, err := r.pageSize(first, last, after, before)
	if err := errors.Join(viewer.Require(ctx, viewer.Developer), err); err != nil {
		return nil, err
	}
	if len(statusIn) > 0 {
		query.Where(entabtest.StatusIn(statusIn...))
	}
	newest := &ent.ABTestOrder{Field: ent.DefaultABTestOrder.Field, Direction: entgql.OrderDirectionDesc}
	return query.Paginate(ctx, after, first, before, last, ent.WithABTestOrder(newest))
}

func (r *Resolver) experimentPage(rows *ent.ABTestConnection) *graph.ExperimentConnection {
	nodes := make([]*ent.ABTest, len(rows.Edges))
	for i, edge := range rows.Edges {
		nodes[i] = edge.Node
	}
	page := &graph.ExperimentConnection{PageInfo: &rows.PageInfo, TotalCount: rows.TotalCount}
	for i, e := range r.s.Arena.Experiments.Show(nodes...) {
		page.Edges = append(page.Edges, &graph.ExperimentEdge{Node: e, Cursor: rows.Edges[i].Cursor})
	}
	return page
}
