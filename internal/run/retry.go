package run

import (
	"time"

	"github.com/tiltyard/tiltyard/internal/fault"
)

const firstBackoff = 500 * time.Millisecond

// retryPolicy is how a run treats one kind of transient fault.
type retryPolicy struct {
	retries    int
	maxBackoff time.Duration
}

func retryPolicyFor(code fault.Code, stageRetries int) retryPolicy {
	policy := retryPolicy{4, 30 * time.Second}
	switch code {
	case fault.DiskFull:
		// About an hour, for a teardown or the operator to make room.
		return retryPolicy{1200, 3 * time.Second}
	case fault.RateLimited, fault.Overloaded:
		return retryPolicy{25, 30 * time.Second}
	case fault.HubUnavailable, fault.StorageFailed, fault.Unavailable, fault.Internal:
		// About ten minutes, for a service to come back.
		policy.retries = 25
	}
	if stageRetries > 0 {
		policy.retries = stageRetries
	}
	return policy
}

// RetryDelay returns how long a run waits after a fault, in a stage that it has retried so often. again
// is false if the run must fail instead. stageRetries, unless zero, is the stage's own limit, which
// does not shorten a wait for disk space or for a service's capacity.
func RetryDelay(f *fault.Error, retried, stageRetries int) (delay time.Duration, again bool) {
	policy := retryPolicyFor(f.Code, stageRetries)
	if !f.Passing || retried >= policy.retries {
		return 0, false
	}
	backoff := min(firstBackoff<<min(retried, 10), policy.maxBackoff)
	return max(f.RetryAfter, backoff), true
}
