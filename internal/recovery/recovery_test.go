package recovery

import (
	"context"
	"io"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
)

func TestPanicBecomesAnInternalErrorWithItsStack(t *testing.T) {
	err := Wrap(func() error { panic(fault.New(fault.NotFound, "gone")) })()
	require.ErrorContains(t, err, "panic: gone")
	require.ErrorContains(t, err, "recovery_test.go")
	assert.Nil(t, fault.As(err), "a stack is never shown to users")
	assert.Equal(t, io.EOF, Call(func() error { return io.EOF }))
}

func TestLoopStartsAgainAfterAPanic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		starts := 0
		Loop(t.Context(), "test", func() {
			starts++
			if starts < 3 {
				panic("not yet")
			}
		})
		assert.Equal(t, 3, starts)

		ctx, cancel := context.WithCancel(t.Context())
		Loop(ctx, "test", func() {
			starts++
			cancel()
			panic("always")
		})
		assert.Equal(t, 4, starts, "it ends with its context")
	})
}
