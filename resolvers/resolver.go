// Package resolvers answers the GraphQL schema. A resolver calls one service, which authorizes the
// viewer, and shapes the payload. Reads go to the database, whose policies hide what the viewer may not see.
package resolvers

import (
	"context"

	"github.com/99designs/gqlgen/graphql"

	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/arena"
	"github.com/tiltyard/tiltyard/internal/arena/compare"
	"github.com/tiltyard/tiltyard/internal/arena/feedback"
	"github.com/tiltyard/tiltyard/internal/arena/logs"
	"github.com/tiltyard/tiltyard/internal/arena/pairs"
	"github.com/tiltyard/tiltyard/internal/arena/training"
	"github.com/tiltyard/tiltyard/internal/arena/voters"
	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/fleet/upload"
	"github.com/tiltyard/tiltyard/internal/limit"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/serving/local"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/usage"
	"github.com/tiltyard/tiltyard/internal/webhook"
)

// Services is what the resolvers call.
type Services struct {
	DB          *store.DB
	Auth        *auth.Service
	Tokens      *auth.Tokens
	Runs        *run.Service
	Fleet       *fleet.Service
	Uploads     *upload.Service
	Chat        *chat.Service
	Submissions *submission.Service
	Arena       *arena.Service
	Comparisons *compare.Service
	Logs        *logs.Service
	Training    *training.Service
	Voters      *voters.Service
	Feedback    *feedback.Service
	Pairs       *pairs.Source
	Webhooks    *webhook.Service
	Usage       *usage.Service
	// Devices is nil unless engines run on this machine.
	Devices func(context.Context) []local.DeviceUse
	// MaxPage caps first and last.
	MaxPage int
	// About and Rates are what the server tells callers about itself.
	About graph.Server
	Rates limit.Rates
}

// Resolver is the root of all resolvers.
type Resolver struct{ s Services }

// NewSchema returns the executable schema.
func NewSchema(s Services) graphql.ExecutableSchema {
	schema := graph.NewExecutableSchema(graph.Config{Resolvers: &Resolver{s}, Directives: graph.DirectiveRoot{Owner: ownerOnly}})
	return countedSchema{schema, s.Arena}
}
