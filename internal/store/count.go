package store

import (
	"context"
	"sync/atomic"
)

type counterKey struct{}

// Counting returns a context whose statements add to the counter.
func Counting(ctx context.Context, statements *atomic.Int64) context.Context {
	return context.WithValue(ctx, counterKey{}, statements)
}

func count(ctx context.Context) {
	if statements, ok := ctx.Value(counterKey{}).(*atomic.Int64); ok {
		statements.Add(1)
	}
}
