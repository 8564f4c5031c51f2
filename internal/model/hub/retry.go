package hub

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// maxWait is the longest that a call sits out by itself. The Hub's rate limit asks for five minutes.
const maxWait = 10 * time.Minute

type waitingKey struct{}

// WithWaiting returns a context under which Resolve, Peek, Open and the stream that Open returns
// call waiting before each wait for another attempt. The reason is a sentence for users.
func WithWaiting(ctx context.Context, waiting func(reason string, wait time.Duration)) context.Context {
	return context.WithValue(ctx, waitingKey{}, waiting)
}

// retrier paces the attempts at one request.
type retrier struct {
	attempts int
	failures int
	delays   *backoff.ExponentialBackOff
}

func (c *Client) newRetrier() *retrier {
	return &retrier{attempts: c.cfg.Attempts, delays: &backoff.ExponentialBackOff{
		InitialInterval: c.cfg.Backoff, RandomizationFactor: 0.2, Multiplier: 2, MaxInterval: 30 * time.Second,
	}}
}

// progressed forgives the failures so far, so that a long download survives any number of breaks.
func (r *retrier) progressed() {
	r.failures = 0
	r.delays.Reset()
}

// pause returns nil once it is time for another attempt, or else the error to give up with.
func (r *retrier) pause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return interrupted(ctx)
	}
	f := fault.As(err)
	if r.failures++; f == nil || !f.Passing || r.failures >= r.attempts {
		return err
	}
	wait := max(f.RetryAfter, r.delays.NextBackOff())
	if deadline, ok := ctx.Deadline(); wait > maxWait || (ok && time.Until(deadline) < wait) {
		return f.Retry(wait)
	}
	if waiting, _ := ctx.Value(waitingKey{}).(func(string, time.Duration)); waiting != nil {
		waiting(f.Message, wait)
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return interrupted(ctx)
	}
}

// interrupted makes a passing fault of a deadline, since the caller may try again with more time.
func interrupted(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return unreachable(nil, true).WithCause(ctx.Err())
	}
	return ctx.Err()
}
