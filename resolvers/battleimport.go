package resolvers

import (
	"context"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/graph"
)

func (r *mutationResolver) BattleImportDelete(ctx context.Context, input graph.BattleImportDeleteInput) (*graph.BattleImportDeletePayload, error) {
	faults, err := userErrors(r.s.Logs.DeleteImport(ctx, input.BattleImport))
	return &graph.BattleImportDeletePayload{UserErrors: faults}, err
}

func (r *queryResolver) BattleImports(ctx context.Context) ([]*ent.BattleImport, error) {
	return r.s.Logs.Imports(ctx)
}
