// Package fault holds the errors that are meant for users: each has a code, a sentence and, where
// there is one, a cure. Any other error is internal, and is logged but never shown.
package fault

import (
	"errors"
	"fmt"
	"time"
)

// Error is a failure that a user may read. Its texts hold no secret, internal address or server path.
type Error struct {
	Code Code `json:"code"`
	// Field is the dotted path of the input at fault, such as "generationParams.topP".
	Field string `json:"field,omitempty"`
	// Message says what is wrong, in one sentence.
	Message string `json:"message"`
	// Hint says what to do about it.
	Hint string `json:"hint,omitempty"`
	// Passing is set when the same attempt may succeed later.
	Passing bool `json:"-"`
	// RetryAfter is how long to wait before that attempt, or zero when nobody knows.
	RetryAfter time.Duration `json:"-"`
	// Cause is for the operator's log and for errors.Is. It is never shown to users.
	Cause error `json:"-"`
}

// New returns a lasting fault.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Error returns the message followed by the hint.
func (e *Error) Error() string {
	if e.Hint == "" {
		return e.Message
	}
	return e.Message + " " + e.Hint
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Cause }

// WithHint returns a copy that names the cure.
func (e *Error) WithHint(format string, args ...any) *Error {
	c := *e
	c.Hint = fmt.Sprintf(format, args...)
	return &c
}

// WithCause returns a copy that wraps the underlying error.
func (e *Error) WithCause(cause error) *Error {
	c := *e
	c.Cause = cause
	return &c
}

// At returns a copy that blames an input field.
func (e *Error) At(field string) *Error {
	c := *e
	c.Field = field
	return &c
}

// Retry returns a copy that is marked as passing. A zero wait leaves the delay to the caller.
func (e *Error) Retry(after time.Duration) *Error {
	c := *e
	c.Passing, c.RetryAfter = true, after
	return &c
}

// As returns the first fault in err, or nil.
func As(err error) *Error {
	f, _ := errors.AsType[*Error](err)
	return f
}

// Is reports whether the first fault in err has the code.
func Is(err error, code Code) bool {
	f := As(err)
	return f != nil && f.Code == code
}

// Split separates err, which may come from errors.Join, into its faults and its internal errors.
func Split(err error) (faults []*Error, internal error) {
	for link := err; link != nil; link = errors.Unwrap(link) {
		switch e := link.(type) { //nolint:errorlint // The loop does the unwrapping.
		case *Error:
			return []*Error{e}, nil
		case interface{ Unwrap() []error }:
			for _, part := range e.Unwrap() {
				more, rest := Split(part)
				faults, internal = append(faults, more...), errors.Join(internal, rest)
			}
			return faults, internal
		}
	}
	return nil, err
}

// Map rewrites every fault in err and keeps its internal errors.
func Map(err error, rewrite func(*Error) *Error) error {
	faults, internal := Split(err)
	all := make([]error, 0, len(faults)+1)
	for _, f := range faults {
		all = append(all, rewrite(f))
	}
	return errors.Join(append(all, internal)...)
}

// At blames the field for every fault in err.
func At(err error, field string) error {
	return Map(err, func(f *Error) *Error { return f.At(field) })
}
