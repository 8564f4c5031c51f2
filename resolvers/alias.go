package resolvers

import (
	"context"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/submission"
)

func (r *mutationResolver) AliasRollback(ctx context.Context, input submission.AliasRollbackInput) (*graph.AliasSetPayload, error) {
	alias, err := r.s.Submissions.RollBackAlias(ctx, input)
	return r.aliasPayload(ctx, alias, err)
}

func (r *queryResolver) AliasHistory(ctx context.Context, name string, first *int, before *int) ([]*ent.AliasChange, error) {
	query, err := r.s.Submissions.AliasHistory(ctx, name, before)
	if err != nil {
		return nil, err
	}
	first, err = r.pageSize(first, nil)
	if err != nil {
		return nil, err
	}
	query, err = query.Limit(*first).CollectFields(ctx)
	if err != nil {
		return nil, err
	}
	return query.All(ctx)
}
