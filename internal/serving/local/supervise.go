package local

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/gpu"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/recovery"
)

const (
	// hungAfter is how many health checks in a row an engine must fail to be restarted.
	hungAfter  = 3
	maxBackoff = 30 * time.Second
	// stableAfter is how long an engine must stay up for its earlier failures to be forgotten.
	stableAfter = time.Minute
)

// start enters an instance in the ledger and hands it to a goroutine of its own.
func (r *Runtime) start(e *engine, shares []gpu.Share) {
	ctx, kill := context.WithCancel(r.ctx)
	in := &instance{engine: e, spec: e.spec, shares: shares, kill: kill, done: make(chan struct{}), threads: newThreadShare()}
	e.live, r.instances = in, append(r.instances, in)
	r.running.Go(func() {
		defer close(in.done)
		defer kill()
		err := recovery.Call(func() error { return r.supervise(ctx, in) })
		recovery.Run(r.ctx, "note an engine's end", func() { r.noteEnd(ctx, in, err) })
	})
}

func (r *Runtime) noteEnd(ctx context.Context, in *instance, err error) {
	var problem *fault.Error
	if ctx.Err() == nil {
		problem = cmp.Or(fault.As(err), fault.New(fault.EngineFailed, "The model's engine could not be started.").
			WithHint("The server's log has the cause.").WithCause(err).Retry(0))
		r.cfg.Logger.Warn("engine failed", "engine", in.spec.Name, "error", problem.Message, "cause", problem.Cause)
	}
	r.update(func() { r.ended(in, problem) })
}

// supervise returns once the process is gone: with an error that says why.
func (r *Runtime) supervise(ctx context.Context, in *instance) error {
	c, err := r.launch(ctx, in.spec, in.shares)
	if err != nil {
		return err
	}
	defer c.Stop() // A panic must not leave the process behind.
	r.cfg.Logger.Info("engine ready", "engine", in.spec.Name, "pid", c.PID())
	r.update(func() { r.loaded(in, c) })
	r.running.Go(func() { recovery.Loop(ctx, "share threads", func() { r.followThreads(ctx, in) }) })
	what := r.watch(ctx, in)
	c.Stop()
	return c.Failure(what).Retry(0)
}

// loaded serves all that wait for the engine, wherever they stand in the queue. Their number is
// fixed by now, so nobody starves, and one load serves them all.
func (r *Runtime) loaded(in *instance, c child) {
	in.child, in.readyAt, in.lastUsed = c, time.Now(), time.Now()
	r.reading.outdate()
	if in.phase != loading {
		return
	}
	e := in.engine
	if e.crashed {
		e.restarts++
	}
	in.phase, e.crashed, e.revive, e.problem, e.unloadable = ready, false, false, nil, false
	for _, w := range r.queue {
		if w.engine == e {
			w.grant(in)
		}
	}
}

// watch returns what went wrong, once the engine has exited, hangs, or is told to stop.
func (r *Runtime) watch(ctx context.Context, in *instance) string {
	for failed := 0; failed < hungAfter; {
		select {
		case <-ctx.Done():
			return "was stopped"
		case <-in.child.Exited():
			return "crashed"
		case <-time.After(r.cfg.Timing.HealthInterval):
		}
		check, cancel := context.WithTimeout(ctx, r.cfg.Timing.HealthTimeout)
		err := in.child.Health(check)
		cancel()
		if errors.Is(err, context.Canceled) || (err == nil && failed == 0) {
			continue
		}
		failed++
		if err == nil {
			failed = 0
		}
		r.update(func() { in.suspect = err != nil })
	}
	return "stopped answering and was killed"
}

// ended takes an instance out of the ledger and, if it failed, plans the next start.
func (r *Runtime) ended(in *instance, problem *fault.Error) {
	r.instances = slices.DeleteFunc(r.instances, func(other *instance) bool { return other == in })
	r.noteExit(in)
	e := in.engine
	e.live = nil
	if problem == nil || in.phase == stopping {
		return
	}
	if in.phase == ready && time.Since(in.readyAt) >= stableAfter {
		e.backoff = 0
	}
	e.backoff = max(r.cfg.Timing.Backoff, min(2*e.backoff, maxBackoff))
	e.problem, e.unloadable, e.retryAt = problem, in.phase == loading, time.Now().Add(e.backoff)
	if e.unloadable {
		e.revive = e.revive && problem.Passing
		r.dismiss(e, problem)
	} else {
		e.crashed, e.revive = true, true
	}
}
