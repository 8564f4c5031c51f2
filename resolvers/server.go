package resolvers

import (
	"context"

	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/limit"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func (r *queryResolver) Server(ctx context.Context) (*graph.Server, error) {
	about, limits, scope := r.s.About, *r.s.About.Limits, limit.ScopeOf(viewer.From(ctx))
	limits.RequestsPerMinute, limits.Subscriptions = r.s.Rates.Requests[scope], r.s.Rates.Subscriptions[scope]
	about.Limits = &limits
	return &about, nil
}
