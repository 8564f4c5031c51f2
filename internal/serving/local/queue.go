package local

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/serving"
)

// waiter is a request for an engine. The queue holds them in the order in which they came.
type waiter struct {
	engine *engine
	// changed is signalled when one of the fields below has.
	changed chan struct{}
	reason  string
	granted *instance
	err     error
}

func (w *waiter) settled() bool { return w.granted != nil || w.err != nil }

func (w *waiter) tell(reason string) {
	if reason != w.reason && reason != "" {
		w.reason = reason
		signal(w.changed)
	}
}

func (w *waiter) grant(in *instance) {
	in.leases++
	in.lastUsed = time.Now()
	w.granted = in
	signal(w.changed)
}

func (w *waiter) fail(err error) {
	w.err = err
	signal(w.changed)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// await returns a lease on the engine. waiting is called on the caller's goroutine, with no lock held.
func (r *Runtime) await(ctx context.Context, spec serving.Spec, deploy bool, waiting func(string)) (*instance, error) {
	if err := r.check(spec); err != nil {
		return nil, err
	}
	w := &waiter{changed: make(chan struct{}, 1)}
	if ctx.Err() == nil {
		r.update(func() { r.enqueue(w, spec, deploy) })
	}
	for told := ""; ; {
		select {
		case <-w.changed:
		case <-ctx.Done():
			return nil, r.abandon(ctx, w)
		}
		r.mu.Lock()
		seen := *w
		r.mu.Unlock()
		if seen.settled() {
			return seen.granted, seen.err
		}
		if waiting != nil && seen.reason != told {
			told = seen.reason
			waiting(told)
		}
	}
}

func (r *Runtime) enqueue(w *waiter, spec serving.Spec, deploy bool) {
	if deploy {
		delete(r.undeployed, spec.Name)
	}
	at, wasUndeployed := r.undeployed[spec.Name]
	e := r.engines[spec.Name]
	switch {
	case r.ctx.Err() != nil:
		w.fail(closed())
	case wasUndeployed && time.Since(at) < undeployedFor:
		w.fail(undeployed())
	case !deploy && e != nil && e.unloadable && time.Now().Before(e.retryAt):
		problem := *e.problem
		problem.RetryAfter = time.Until(e.retryAt)
		w.fail(&problem)
	default:
		if e == nil {
			e = &engine{}
			r.engines[spec.Name] = e
		}
		e.spec, w.engine = spec, e // A changed size takes effect at the next start.
		r.queue = append(r.queue, w)
	}
}

// abandon takes a waiter out of the queue, giving back a lease that came too late.
func (r *Runtime) abandon(ctx context.Context, w *waiter) error {
	var reason string
	r.update(func() {
		if w.granted != nil {
			r.release(w.granted)
		}
		reason, w.err = w.reason, ctx.Err()
	})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fault.New(fault.Timeout, "The model's engine was not ready in time.").
			WithHint("%s", strings.TrimSpace(reason+" Try again shortly.")).WithCause(ctx.Err()).Retry(0)
	}
	return ctx.Err()
}

func (r *Runtime) release(in *instance) {
	in.lastUsed = time.Now()
	in.leases--
	if in.leases == 0 && in.phase == stopping {
		in.kill()
	}
}

// dismiss fails the waiters of an engine, or of all engines if it is nil.
func (r *Runtime) dismiss(e *engine, err error) {
	for _, w := range r.queue {
		if e == nil || w.engine == e {
			w.fail(err)
		}
	}
}

func (r *Runtime) pruneQueue() { r.queue = slices.DeleteFunc(r.queue, (*waiter).settled) }
