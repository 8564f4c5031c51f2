package hub

import (
	"context"
	"errors"
	"time"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/retry"
)

// maxWait is the longest that a call sits out by itself. The Hub's rate limit asks for five minutes.
const maxWait = 10 * time.Minute

type waitingKey struct{}

// WithWaiting returns a context under which Resolve, Peek, Open and the stream that Open returns
// call waiting before each wait for another attempt. The reason is a sentence for users.
func WithWaiting(ctx context.Context, waiting func(reason string, wait time.Duration)) context.Context {
	return context.WithValue(ctx, waitingKey{}, waiting)
}

func (c *Client) retryPolicy(ctx context.Context) retry.Policy {
	policy := retry.Policy{Attempts: c.cfg.Attempts, FirstDelay: c.cfg.Backoff, MaxDelay: 30 * time.Second, Jitter: 0.2, MaxWait: maxWait}
	if waiting, _ := ctx.Value(waitingKey{}).(func(string, time.Duration)); waiting != nil {
		policy.OnWait = func(cause error, wait time.Duration) { waiting(fault.As(cause).Message, wait) }
	}
	return policy
}

// deadlineAsFault makes a passing fault of a deadline, since the caller may try again with more time.
func deadlineAsFault(err error) error {
	if fault.As(err) == nil && errors.Is(err, context.DeadlineExceeded) {
		return unreachable(nil, true).WithCause(err)
	}
	return err
}
