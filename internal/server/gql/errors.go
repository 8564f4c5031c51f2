package gql

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/server/gate"
)

const (
	maxErrors       = 20
	maxMessageRunes = 500
)

// invalidError refuses a well-formed request for its document or its variables.
type invalidError struct{ shown gqlerror.List }

func (e *invalidError) Error() string { return e.shown.Error() }

func invalid(code string, faults ...*gqlerror.Error) error {
	faults = faults[:min(len(faults), maxErrors)]
	for _, e := range faults {
		errcode.Set(e, code)
		e.Message = brief(e.Message)
	}
	return &invalidError{faults}
}

func overLimit(err error) error { return &invalidError{gqlerror.List{gate.Shown(fault.As(err))}} }

// brief cuts a message that quotes a long input.
func brief(message string) string {
	if cut := fmt.Sprintf("%.*s", maxMessageRunes, message); len(cut) < len(message) {
		return cut + "..."
	}
	return message
}

// shown returns the errors of a request that was not executed.
func shown(ctx context.Context, err error) gqlerror.List {
	if e, ok := errors.AsType[*invalidError](err); ok {
		return e.shown
	}
	return gqlerror.List{gate.Shown(gate.Public(ctx, err))}
}

// internalError marks an error that came from our own code. Unless it is a fault, its text is for the log alone.
type internalError struct{ error }

func (e internalError) Unwrap() error { return e.error }

func recovered(_ context.Context, p any) error {
	return internalError{fmt.Errorf("panic: %v\n%s", p, debug.Stack())}
}

// present shapes an error of a field.
func present(ctx context.Context, err error) *gqlerror.Error {
	if meterOf(ctx).spent() {
		return nil // The answer is dropped, and gqlgen would search a growing list for each null.
	}
	place := located(err)
	if _, ours := errors.AsType[internalError](err); !ours && fault.As(err) == nil && place.Err != nil {
		// gqlgen could not read an argument.
		err = fault.New(fault.InvalidInput, "%s", brief(place.Message))
	}
	e := gate.Shown(gate.Public(ctx, err))
	e.Path, e.Locations = place.Path, place.Locations
	return e
}
