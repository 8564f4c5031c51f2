// Package parallel makes calls concurrently and collects their results.
package parallel

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/internal/recovery"
)

// Map calls fn for each index from 0 to n-1, all at once, and returns the results in that order. The
// first error or panic cancels the context of the other calls, and is returned once all have ended.
func Map[T any](ctx context.Context, n int, fn func(ctx context.Context, i int) (T, error)) ([]T, error) {
	results := make([]T, n)
	group, ctx := errgroup.WithContext(ctx)
	for i := range n {
		group.Go(recovery.Wrap(func() (err error) {
			results[i], err = fn(ctx, i)
			return err
		}))
	}
	return results, group.Wait()
}
