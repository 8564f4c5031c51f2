package resolvers

import (
	"cmp"
	"context"

	"entgo.io/contrib/entgql"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/usage"
)

func (r *queryResolver) Usage(ctx context.Context, by []usage.Dimension, where *usage.Filter, first *int, after *entgql.Cursor[string]) (*graph.UsageConnection, error) {
	offset, limit, err := r.positionPage(first, after)
	if err != nil {
		return nil, err
	}
	report, err := r.s.Usage.Report(ctx, by, *cmp.Or(where, &usage.Filter{}), offset, limit)
	if err != nil {
		return nil, err
	}
	return usagePage(report, offset), nil
}
