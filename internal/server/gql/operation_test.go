package gql

import (
	"context"
	"os"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/tiltyard/tiltyard/internal/limit"
	"github.com/tiltyard/tiltyard/internal/server/gate"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// laterFields are what a later release might add. The transport has never heard their names.
const laterFields = `
extend type Mutation {
  rematch: Boolean @opensBattle
  guestCreate: Boolean @createsVisitor
  wave: Boolean
}
extend type Subscription {
  countdown: Int @finite
  clock: Int
}`

func handlerWithLaterFields(t *testing.T) *Handler {
	t.Parallel()
	today, err := os.ReadFile("../../../graph/schema.graphql")
	require.NoError(t, err)
	schema, err := gqlparser.LoadSchema(&ast.Source{Input: string(today) + laterFields})
	require.NoError(t, err)
	return New(Config{
		Schema: &graphql.ExecutableSchemaMock{SchemaFunc: func() *ast.Schema { return schema }},
		Gate: &gate.Gate{
			Limiter: limit.New(limit.Rates{Visitors: 3, VisitorBattles: 3}),
			Shape:   limit.Shape{Depth: 10, Fields: 100, Aliases: 10, Tokens: 1000},
		},
	})
}

func admitted(ctx context.Context, t *testing.T, h *Handler, document string) error {
	op, err := h.prepare(ctx, request{Query: document})
	require.NoError(t, err)
	_, err = h.admit(ctx, op)
	return err
}

func TestEveryMutationThatOpensBattlesCountsAgainstTheVisitorsLimit(t *testing.T) {
	h := handlerWithLaterFields(t)
	visitor := viewer.With(t.Context(), viewer.Viewer{Visitor: true})
	const create = `mutation { battleCreate(input: {conversation: {messages: []}}) { __typename } }`

	require.NoError(t, admitted(visitor, t, h, create))
	// Three at once are more than are left, however the document names them.
	require.ErrorContains(t, admitted(visitor, t, h, `mutation { rematch ... { a: rematch } ...F } fragment F on Mutation { b: rematch }`), "--visitor-battles-per-address")
	require.NoError(t, admitted(visitor, t, h, `mutation { rematch again: rematch __typename }`))
	for _, document := range []string{create, `mutation { rematch }`} {
		require.ErrorContains(t, admitted(visitor, t, h, document), "--visitor-battles-per-address", document)
	}
	assert.NoError(t, admitted(visitor, t, h, `mutation { wave }`))
	assert.NoError(t, admitted(viewer.With(t.Context(), viewer.Viewer{Role: viewer.Frontend}), t, h, `mutation { rematch }`))
}

func TestEveryMutationThatCreatesVisitorsCountsAgainstTheAddress(t *testing.T) {
	h := handlerWithLaterFields(t)
	require.NoError(t, admitted(t.Context(), t, h, `mutation { visitorTokenCreate { __typename } guestCreate other: guestCreate }`))
	require.ErrorContains(t, admitted(t.Context(), t, h, `mutation { guestCreate }`), "--visitors-per-address")
	assert.NoError(t, admitted(viewer.With(t.Context(), viewer.Viewer{Visitor: true}), t, h, `mutation { guestCreate }`), "a visitor renews")
}

func TestAStoppingServerWaitsOnlyForWhatEnds(t *testing.T) {
	h := handlerWithLaterFields(t)
	for document, endless := range map[string]bool{
		`subscription { countdown }`: false,
		`subscription { chatStream(input: {submission: "a", conversation: {messages: []}}) { text } }`: false,
		`mutation { wave }`:      false,
		`subscription { clock }`: true,
	} {
		op, err := h.prepare(t.Context(), request{Query: document})
		require.NoError(t, err)
		assert.Equal(t, endless, op.endless(), document)
	}
}
