package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/fault"
)

// internalError marks an error that came from our own code and is no fault. Its text is for the log alone.
type internalError struct{ error }

func (e internalError) Unwrap() error { return e.error }

// markInternal tells the errors of resolvers from those that gqlgen finds in a request, which are for its sender.
func markInternal(ctx context.Context, next graphql.Resolver) (any, error) {
	result, err := next(ctx)
	if err != nil {
		return nil, internalError{err}
	}
	return result, nil
}

func recovered(_ context.Context, p any) error {
	return internalError{fmt.Errorf("panic: %v\n%s", p, debug.Stack())}
}

// present shapes an error for a client: a fault with its code, and anything internal as a bare notice.
func present(ctx context.Context, err error) *gqlerror.Error {
	shown, fromRequest := errors.AsType[*gqlerror.Error](err)
	if !fromRequest {
		shown = &gqlerror.Error{}
	}
	f := fault.As(err)
	if _, ours := errors.AsType[internalError](err); f == nil && fromRequest && !ours {
		return shown
	}
	if f == nil && ctx.Err() != nil {
		f = fault.New(fault.Canceled, "The request was canceled.")
	}
	if f == nil {
		slog.ErrorContext(ctx, "a request met an internal error", "error", err)
		f = fault.New(fault.Internal, "The server met an internal error.").WithHint("Its log has the cause.")
	}

	e := graph.NewUserError(f)
	extensions := map[string]any{"code": e.Code}
	if e.Field != nil {
		extensions["field"] = *e.Field
	}
	if e.RetryAfterSeconds != nil {
		extensions["retryAfterSeconds"] = *e.RetryAfterSeconds
	}
	return &gqlerror.Error{Message: e.Message, Path: shown.Path, Locations: shown.Locations, Extensions: extensions}
}
