// Package health decides whether a submission has stopped answering: which failures count, when it
// rests from battles, and when it is retired.
//
// Callers' replies can only raise a suspicion. The Monitor then asks a question of the server's own,
// which clears the submission or confirms the failure, and only that can retire it.
package health

import (
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/fault"
)

// Attempt is what came of asking a submission for one reply.
type Attempt struct {
	// Err is nil if it answered.
	Err error
	// Endpoint is set when an endpoint was asked. Otherwise it was one of the server's engines, or
	// the request was shed before it reached either.
	Endpoint bool
	// Waited is set when the reply lost time to a queue, to a loading engine or to other replies.
	Waited bool
}

// The failures that count. Whatever is not listed is the caller's or the server's doing.
var (
	engineFailures = []fault.Code{fault.EngineFailed, fault.ArtifactCorrupt, fault.InvalidModel, fault.ModelTooLarge, fault.Timeout}
	// Overloaded and RateLimited are the provider's 503 and 429 here.
	endpointFailures = []fault.Code{fault.EngineFailed, fault.Unavailable, fault.Overloaded, fault.RateLimited, fault.Timeout}
)

// The answers of an endpoint that a caller can provoke, but that a broken one also gives to everybody.
var (
	unusableAnswers = []fault.Code{fault.EmptyReply, fault.FilteredReply}
	inputRefusals   = []fault.Code{fault.InvalidInput, fault.LimitExceeded}
)

// An effect is what a failed attempt does to a submission. Each includes those before it.
type effect int

const (
	none effect = iota
	// suspected has the Monitor check the submission, unless it answers somebody first.
	suspected
	// reported shows the failure to its owner.
	reported
	// counted adds to its failures in a row.
	counted
)

// effect is that of a caller's attempt. For the server's own question, any effect counts.
func (a Attempt) effect() effect {
	f := fault.As(a.Err)
	switch {
	case f == nil, f.Code == fault.Timeout && a.Waited:
		return none
	case !a.Endpoint && slices.Contains(engineFailures, f.Code):
		return counted
	case !a.Endpoint:
		return none
	case slices.Contains(endpointFailures, f.Code):
		return counted
	case slices.Contains(unusableAnswers, f.Code):
		return reported
	case slices.Contains(inputRefusals, f.Code):
		return suspected
	}
	return none
}

// Rest says when a failing submission is left out of battles.
type Rest struct {
	// After is the number of failures in a row that begins a rest.
	After int
	// For is how long the rest lasts from the newest failure.
	For time.Duration
}

// Applies reports whether a submission with these columns is resting.
func (r Rest) Applies(failuresInARow int, failedAt *time.Time) bool {
	return failuresInARow >= r.After && failedAt != nil && time.Since(*failedAt) < r.For
}

// Reset makes an update forget the submission's failures. Its owner can still read them.
func Reset(update *ent.SubmissionUpdate) *ent.SubmissionUpdate {
	return update.SetFailuresInARow(0).ClearFailingSince().ClearFailedAt()
}
