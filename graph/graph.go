// Package graph holds the GraphQL schema, a file for each topic, with its scalars and the executor
// that gqlgen generates from it.
package graph

import (
	"math"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/fault"
)

// UserError is a fault as a payload shows it.
type UserError struct {
	Code              fault.Code
	Field             *string
	Message           string
	RetryAfterSeconds *int
}

// NewUserError shapes a fault. Its message ends with the cure.
func NewUserError(f *fault.Error) *UserError {
	e := &UserError{Code: f.Code, Message: f.Error()}
	if f.Field != "" {
		e.Field = &f.Field
	}
	if f.RetryAfter > 0 || f.Code == fault.Overloaded {
		e.RetryAfterSeconds = new(max(1, int(math.Ceil(f.RetryAfter.Seconds()))))
	}
	return e
}

// SubmissionPayload is the result of every mutation that makes or changes a submission or a run.
type SubmissionPayload struct {
	Submission *ent.Submission
	Run        *ent.PipelineRun
	UserErrors []*UserError
}
