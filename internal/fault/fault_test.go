package fault

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSplitFindsEveryFault(t *testing.T) {
	a, b := New(NotFound, "A."), New(Timeout, "B.").WithCause(io.ErrClosedPipe)
	faults, internal := Split(fmt.Errorf("outer: %w", errors.Join(a, errors.Join(io.EOF, fmt.Errorf("inner: %w", b)))))
	assert.Equal(t, []*Error{a, b}, faults)
	require.ErrorIs(t, internal, io.EOF)
	assert.NotErrorIs(t, internal, io.ErrClosedPipe, "a fault's cause belongs to the fault")
}

func TestMapCopies(t *testing.T) {
	original := New(NotFound, "A.").WithHint("Look again.")
	mapped := Map(original, func(f *Error) *Error { return f.At("name") })
	assert.Equal(t, "name", As(mapped).Field)
	assert.Empty(t, original.Field)
	require.EqualError(t, mapped, "A. Look again.")
	assert.NoError(t, Map(nil, nil))
}
