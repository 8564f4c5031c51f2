package resolvers

import (
	"context"
	"slices"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/tiltyard/tiltyard/internal/arena"
)

// countedSchema has each query wait for the votes that this process has acknowledged to be counted, so that
// whoever votes and then reads finds the vote in every counter, rating and verdict.
type countedSchema struct {
	graphql.ExecutableSchema
	arena *arena.Service
}

func (s countedSchema) Exec(ctx context.Context) graphql.ResponseHandler {
	if graphql.GetOperationContext(ctx).Operation.Operation == ast.Query {
		s.arena.AwaitCount(ctx)
	}
	return s.ExecutableSchema.Exec(ctx)
}

// countedFields are the fields of a Submission that a vote changes.
var countedFields = []string{"numBattles", "numWins", "numTies", "winRatio", "unratedBattles", "ineligibleReason", "rating", "leaderboardEntry"}

// selectsCounts reports whether the field being resolved selects any of countedFields, at any depth.
func selectsCounts(ctx context.Context, selections ast.SelectionSet) bool {
	return slices.ContainsFunc(graphql.CollectFields(graphql.GetOperationContext(ctx), selections, nil), func(f graphql.CollectedField) bool {
		return slices.Contains(countedFields, f.Name) || selectsCounts(ctx, f.Selections)
	})
}
