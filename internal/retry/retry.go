// Package retry repeats calls that failed with a transient error, and reads how long a server asks to be left alone.
package retry

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// maxRetryAfter bounds what a server can ask for.
const maxRetryAfter = time.Hour

// After reads the Retry-After header, in seconds or as a date. It returns zero if there is none.
func After(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	}
	if at, err := http.ParseTime(value); err == nil {
		return min(max(time.Until(at), 0), maxRetryAfter)
	}
	return 0
}

// Policy says when a call is repeated.
type Policy struct {
	// Attempts bounds the failures in a row. Zero is no bound.
	Attempts int
	// The delay begins at FirstDelay and doubles up to MaxDelay. A fault's RetryAfter lengthens it.
	FirstDelay, MaxDelay time.Duration
	// Jitter is the share by which a delay varies at random, so that many callers do not return together.
	Jitter float64
	// MaxWait is the longest wait. The fault that asks for more is returned, for a caller that can put its work off.
	MaxWait time.Duration
	// Transient picks the errors to retry. By default these are the faults that are marked as passing.
	Transient func(error) bool
	// OnWait, if set, is called before each wait.
	OnWait func(cause error, wait time.Duration)
}

// Do calls until it succeeds or the policy gives up.
func Do[T any](ctx context.Context, policy Policy, call func() (T, error)) (T, error) {
	retrier := policy.Start()
	for {
		result, err := call()
		if err == nil {
			return result, nil
		}
		if err := retrier.Wait(ctx, err); err != nil {
			return result, err
		}
	}
}

// Retrier paces the attempts at work that can get ahead between failures, such as a download. It serves one goroutine.
type Retrier struct {
	policy   Policy
	failures int
	delays   backoff.ExponentialBackOff
}

// Start returns a Retrier that has seen no failure.
func (p Policy) Start() *Retrier {
	if p.Transient == nil {
		p.Transient = isPassing
	}
	return &Retrier{policy: p, delays: backoff.ExponentialBackOff{
		InitialInterval: p.FirstDelay, MaxInterval: p.MaxDelay, RandomizationFactor: p.Jitter, Multiplier: 2,
	}}
}

func isPassing(err error) bool {
	f := fault.As(err)
	return f != nil && f.Passing
}

// Reset forgets the failures so far.
func (r *Retrier) Reset() {
	r.failures = 0
	r.delays.Reset()
}

// Wait takes the error of an attempt. It returns nil once it is time for the next, ctx's error if ctx
// ends, and otherwise the error to give up with. It begins no wait that would outlast ctx.
func (r *Retrier) Wait(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	r.failures++
	if !r.policy.Transient(cause) || r.failures == r.policy.Attempts {
		return cause
	}
	wait := r.delays.NextBackOff()
	if f := fault.As(cause); f != nil {
		wait = max(wait, f.RetryAfter)
	}
	deadline, hasDeadline := ctx.Deadline()
	if wait > r.policy.MaxWait || (hasDeadline && wait > time.Until(deadline)) {
		return cause
	}
	if r.policy.OnWait != nil {
		r.policy.OnWait(cause, wait)
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
