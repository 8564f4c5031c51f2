package fleet

import (
	"context"
	"sync/atomic"
	"time"
)

type engineWaitKey struct{}

// TimeEngineWaits returns a context under which Use adds up the time that it waits for engines to
// get memory, load or restart, and a function that reads the sum.
func TimeEngineWaits(parent context.Context) (ctx context.Context, waited func() time.Duration) {
	sum := new(atomic.Int64)
	return context.WithValue(parent, engineWaitKey{}, sum), func() time.Duration { return time.Duration(sum.Load()) }
}

func addEngineWait(ctx context.Context, since time.Time) {
	if sum, ok := ctx.Value(engineWaitKey{}).(*atomic.Int64); ok {
		sum.Add(int64(time.Since(since)))
	}
}
