package health

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/internal/fault"
)

func TestOnlyTheModelsOwnFailuresCount(t *testing.T) {
	for code, want := range map[fault.Code]struct{ engine, endpoint effect }{
		fault.EngineFailed:    {counted, counted},
		fault.Timeout:         {counted, counted},
		fault.ArtifactCorrupt: {counted, none},
		// From an engine's side these are the server's: a full queue, a database or a cluster that is away.
		fault.Overloaded:    {none, counted},
		fault.RateLimited:   {none, counted},
		fault.Unavailable:   {none, counted},
		fault.EmptyReply:    {none, reported},
		fault.FilteredReply: {none, reported},
		fault.InvalidInput:  {none, suspected},
		fault.LimitExceeded: {none, suspected},
		fault.InvalidState:  {none, none},
		fault.StorageFailed: {none, none},
		"A_CODE_OF_LATER":   {none, none},
	} {
		err := fault.New(code, "It failed.")
		assert.Equal(t, want.engine, Attempt{Err: err}.effect(), "%s of an engine", code)
		assert.Equal(t, want.endpoint, Attempt{Err: err, Endpoint: true}.effect(), "%s of an endpoint", code)
	}
	for _, err := range []error{nil, context.Canceled, errors.New("panic"), fault.New(fault.Timeout, "Too slow.")} {
		assert.Equal(t, none, Attempt{Err: err, Endpoint: true, Waited: true}.effect(), err)
	}
}
