package segment

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAResultIsKeptForTenTimesAsLongAsItTook(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c, reads := newCache[string, int](), 0
		get := func(takes time.Duration) int {
			value, err := c.get(t.Context(), "key", func() (int, error) {
				time.Sleep(takes)
				reads++
				return reads, nil
			})
			require.NoError(t, err)
			return value
		}
		assert.Equal(t, 1, get(0))
		time.Sleep(MinAge - 1)
		assert.Equal(t, 1, get(0))
		time.Sleep(time.Nanosecond)
		assert.Equal(t, 2, get(3*time.Second))
		time.Sleep(30*time.Second - 1)
		assert.Equal(t, 2, get(0))
		time.Sleep(time.Nanosecond)
		assert.Equal(t, 3, get(0))
	})
}

func TestRequestsShareAReadButNoneFromBeforeAClear(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c, values, results := newCache[string, int](), make(chan int), make(chan int, 3)
		read := func() (int, error) { return <-values, nil }
		for range 3 {
			go func() {
				value, _ := c.get(t.Context(), "key", read)
				results <- value
			}()
		}
		synctest.Wait()
		canceled, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := c.get(canceled, "other", read)
		require.ErrorIs(t, err, context.Canceled)

		c.clear()
		values <- 1
		values <- 2
		assert.ElementsMatch(t, []int{1, 2, 2}, []int{<-results, <-results, <-results})

		_, err = c.get(t.Context(), "other", func() (int, error) { return 0, errors.ErrUnsupported })
		require.ErrorIs(t, err, errors.ErrUnsupported)
		_, kept := c.kept("other")
		assert.False(t, kept)
	})
}
