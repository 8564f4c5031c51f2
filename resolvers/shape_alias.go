package resolvers

import (
	"context"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/graph"
)

func (r *Resolver) aliasPayload(ctx context.Context, alias *ent.SubmissionAlias, err error) (*graph.AliasSetPayload, error) {
	if err != nil {
		faults, err := userErrors(err)
		return &graph.AliasSetPayload{UserErrors: faults}, err
	}
	warnings, err := r.s.Submissions.AliasWarnings(ctx, alias)
	return &graph.AliasSetPayload{Alias: alias, Warnings: warnings}, err
}
