package measure

import (
	"context"
	"time"

	"github.com/tiltyard/tiltyard/internal/fault"
)

const (
	maxRetries = 3
	// maxRetryWait leaves longer waits to the caller, which can put the whole run off.
	maxRetryWait = time.Minute
)

// patiently repeats a call after a passing fault, so that one among thousands does not undo a measurement.
func patiently[T any](ctx context.Context, call func() (T, error)) (T, error) {
	for retries := 0; ; retries++ {
		result, err := call()
		f := fault.As(err)
		if f == nil || !f.Passing || retries == maxRetries || f.RetryAfter > maxRetryWait {
			return result, err
		}
		select {
		case <-time.After(positiveOr(f.RetryAfter, time.Second<<retries)):
		case <-ctx.Done():
			return result, ctx.Err()
		}
	}
}
