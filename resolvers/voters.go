package resolvers

import (
	"cmp"
	"context"

	"entgo.io/contrib/entgql"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/arena/voters"
)

func (r *queryResolver) Voters(ctx context.Context, first *int, after *entgql.Cursor[string], where *voters.Filter, orderBy voters.Order) (*graph.VoterConnection, error) {
	offset, limit, err := r.positionPage(first, after)
	if err != nil {
		return nil, err
	}
	page, err := r.s.Voters.List(ctx, voters.Query{Filter: *cmp.Or(where, &voters.Filter{}), OrderBy: orderBy, Offset: offset, Limit: limit})
	if err != nil {
		return nil, err
	}
	edges := make([]*graph.VoterEdge, len(page.Voters))
	for i, voter := range page.Voters {
		edges[i] = &graph.VoterEdge{Node: voter, Cursor: *positionCursor(offset + i)}
	}
	return &graph.VoterConnection{Edges: edges, PageInfo: positionPageInfo(offset, len(edges), page.TotalCount), TotalCount: page.TotalCount}, nil
}
