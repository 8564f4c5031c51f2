package parallel_test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/parallel"
)

func TestMapRunsAllCallsAtOnceAndKeepsTheirOrder(t *testing.T) {
	var started sync.WaitGroup
	started.Add(4)
	squares, err := parallel.Map(t.Context(), 4, func(_ context.Context, i int) (int, error) {
		started.Done()
		started.Wait()
		return i * i, nil
	})
	require.NoError(t, err)
	assert.Equal(t, []int{0, 1, 4, 9}, squares)
}

func TestAPanicIsAnError(t *testing.T) {
	_, err := parallel.Map(t.Context(), 1, func(context.Context, int) (int, error) { panic("broken") })
	assert.ErrorContains(t, err, "panic: broken")
}

func TestTheFirstErrorCancelsTheOtherCalls(t *testing.T) {
	_, err := parallel.Map(t.Context(), 4, func(ctx context.Context, i int) (int, error) {
		if i == 2 {
			return 0, assert.AnError
		}
		<-ctx.Done()
		return 0, ctx.Err()
	})
	assert.ErrorIs(t, err, assert.AnError)
}
