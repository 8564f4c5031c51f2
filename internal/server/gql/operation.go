package gql

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/validator"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/server/gate"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// request is the same on every transport.
type request struct {
	Query         string         `json:"query"`
	OperationName string         `json:"operationName"`
	Variables     map[string]any `json:"variables"`
	Extensions    struct {
		PersistedQuery *struct {
			Version int    `json:"version"`
			Hash    string `json:"sha256Hash"`
		} `json:"persistedQuery"`
	} `json:"extensions"`
}

// response has no data when nothing was executed.
type response struct {
	Errors gqlerror.List   `json:"errors,omitempty"`
	Data   json.RawMessage `json:"data,omitempty"`
}

// json skips the encoder where it can, which would check the data again for every subscriber.
func (r response) json() []byte {
	if len(r.Errors) == 0 {
		return slices.Concat([]byte(`{"data":`), r.Data, []byte("}"))
	}
	encoded, _ := json.Marshal(r) // The errors hold strings and numbers.
	return encoded
}

// An operation is ready to run.
type operation struct {
	*graphql.OperationContext
	kind ast.Operation
	// hash is that of its document.
	hash string
	// fields names its root fields, once for each alias.
	fields []string
	// directives counts the schema's directives on those fields, by name.
	directives map[string]int
}

// The directives by which graph/core.graphqls tells the transport how to treat a root field.
const (
	opensBattle    = "opensBattle"
	createsVisitor = "createsVisitor"
	finite         = "finite"
	shared         = "shared"
	open           = "open"
)

// endless reports whether a stopping server must cut it off, since waiting would not end it.
func (o *operation) endless() bool {
	return o.kind == ast.Subscription && o.directives[finite] == 0
}

// ownFields counts the root fields that are not GraphQL's own.
func (o *operation) ownFields() (n int) {
	for _, name := range o.fields {
		if !strings.HasPrefix(name, "__") {
			n++
		}
	}
	return n
}

// checkOpen refuses one who is shut out every read that is not @open, so that a new field is closed from the start.
// Each mutation checks its own caller.
func (o *operation) checkOpen(v viewer.Viewer) error {
	if !v.ShutOut || o.kind == ast.Mutation || o.directives[open] == o.ownFields() {
		return nil
	}
	code := fault.Unauthenticated
	if v.Visitor {
		code = fault.Forbidden
	}
	return fault.New(code, "This server shows its leaderboard and its submissions only to callers with a key.").
		WithHint("Send one in the header Authorization: Bearer KEY.")
}

func (h *Handler) prepare(ctx context.Context, r request) (op *operation, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = recovered(ctx, p)
		}
	}()
	doc, err := h.document(r)
	if err != nil {
		return nil, err
	}
	definition := doc.Operations.ForName(r.OperationName)
	if definition == nil || (r.OperationName == "" && len(doc.Operations) > 1) {
		return nil, invalid(errcode.ValidationFailed, gqlerror.Errorf("operationName must name one of the document's %d operations.", len(doc.Operations)))
	}
	variables, err := validator.VariableValues(h.schema, definition, r.Variables)
	if err != nil {
		e := located(err)
		return nil, invalid(errcode.ValidationFailed, gqlerror.Errorf("%s: %s", e.Path, e.Message))
	}
	if err := h.Gate.Shape.CheckVariables(doc.inputs, variables); err != nil {
		return nil, overLimit(err)
	}

	op = &operation{kind: definition.Operation, hash: doc.hash, directives: map[string]int{}, OperationContext: &graphql.OperationContext{
		Doc: doc.QueryDocument, Operation: definition, OperationName: r.OperationName, Variables: variables,
		RecoverFunc: recovered, ResolverMiddleware: resolve,
		RootResolverMiddleware: func(ctx context.Context, next graphql.RootResolver) graphql.Marshaler { return next(ctx) },
	}}
	for _, field := range graphql.CollectFields(op.OperationContext, definition.SelectionSet, nil) {
		op.fields = append(op.fields, field.Name)
		for _, directive := range field.Definition.Directives {
			op.directives[directive.Name]++
		}
	}
	gate.Note(ctx, slog.String(string(op.kind), strings.Join(op.fields, ",")))
	return op, nil
}

// admit counts what an operation does beyond being one request. The caller must call release.
func (h *Handler) admit(ctx context.Context, op *operation) (release func(), err error) {
	switch op.kind {
	case ast.Query:
		return h.Gate.Limiter.Query(ctx)
	case ast.Subscription:
		return h.Gate.Limiter.Subscription(ctx)
	default:
		return func() {}, h.admitMutation(ctx, op)
	}
}

func (h *Handler) admitMutation(ctx context.Context, op *operation) error {
	limiter := h.Gate.Limiter
	// Aliases must not multiply what a caller gets for one request.
	if err := limiter.Requests(ctx, max(0, op.ownFields()-1)); err != nil {
		return err
	}
	if viewer.From(ctx).Visitor {
		return limiter.VisitorBattles(ctx, op.directives[opensBattle])
	}
	return limiter.Visitors(ctx, op.directives[createsVisitor])
}

// run sends an operation's responses until they end, the context does, or send fails.
func (h *Handler) run(ctx context.Context, op *operation, send func(json []byte) error) error {
	defer h.Metrics.Operation(string(op.kind), op.fields)()
	if err := op.checkOpen(viewer.From(ctx)); err != nil {
		return send(response{Errors: shown(ctx, err), Data: json.RawMessage("null")}.json())
	}
	if op.kind == ast.Subscription && len(op.fields) == 1 && op.directives[shared] == 1 {
		return h.share(ctx, op, send)
	}
	return h.execute(ctx, op, send)
}

func (h *Handler) execute(ctx context.Context, op *operation, send func(json []byte) error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = send(response{Errors: shown(ctx, recovered(ctx, p))}.json())
		}
	}()
	if op.kind == ast.Query {
		ctx = store.WithBatches(ctx)
	}
	m := &meter{}
	next, ctx := h.executor.DispatchOperation(ctx, op.OperationContext)
	ctx = context.WithValue(ctx, meterKey{}, m)
	for {
		m.left.Store(int64(h.Gate.Shape.Cost))
		result := next(ctx)
		switch {
		case result == nil || ctx.Err() != nil:
			return nil
		case m.spent():
			return send(response{Errors: h.tooCostly(op), Data: json.RawMessage("null")}.json())
		}
		if err := send(response{Errors: result.Errors, Data: result.Data}.json()); err != nil || op.kind != ast.Subscription {
			return err
		}
	}
}

func (h *Handler) tooCostly(op *operation) gqlerror.List {
	f := fault.New(fault.LimitExceeded, "The answer has more than %d values (--max-cost).", h.Gate.Shape.Cost).
		WithHint("Ask for smaller pages or fewer fields.")
	if op.kind == ast.Mutation {
		f = f.WithHint("The mutation may have been carried out. Ask for less of its result.")
	}
	return gqlerror.List{gate.Shown(f)}
}
