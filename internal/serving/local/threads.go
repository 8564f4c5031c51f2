package local

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	setThreadsTimeout = time.Second
	// maxThreads is the most that the built-in engine takes.
	maxThreads = 512
)

// threadShare carries an instance's part of the budget to its process, outside the runtime's lock,
// so that a hung engine delays nobody else.
type threadShare struct {
	// wanted is zero until the instance is first used.
	wanted  atomic.Int64
	changed chan struct{}
	// applied holds the number that the process has, and is empty while a call is under way.
	applied chan int
}

func newThreadShare() threadShare {
	applied := make(chan int, 1)
	applied <- 0
	return threadShare{changed: make(chan struct{}, 1), applied: applied}
}

// shareThreads divides the budget among the engines in use, which would otherwise take
// processors from each other in the middle of their work.
func (r *Runtime) shareThreads() {
	var busy []*instance
	budget := r.cfg.Threads
	for _, in := range r.instances {
		switch {
		case in.leases == 0:
		case r.programFor(in.spec) == BuiltIn:
			busy = append(busy, in)
		default:
			budget = max(0, budget-r.llamaServerThreads())
		}
	}
	for i, in := range busy {
		threads := budget / len(busy)
		if i < budget%len(busy) {
			threads++
		}
		wanted := int64(min(max(1, threads), maxThreads))
		previous := in.threads.wanted.Swap(wanted)
		if previous != wanted {
			signal(in.threads.changed)
		}
	}
}

func (r *Runtime) followThreads(ctx context.Context, in *instance) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-in.threads.changed:
		}
		for !r.applyThreads(ctx, in) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(setThreadsTimeout):
			}
		}
	}
}

// applyThreads brings the process up to date and reports whether it could.
func (r *Runtime) applyThreads(ctx context.Context, in *instance) bool {
	ctx, cancel := context.WithTimeout(ctx, setThreadsTimeout)
	defer cancel()
	var applied int
	select {
	case applied = <-in.threads.applied:
	case <-ctx.Done():
		return false
	}
	wanted := int(in.threads.wanted.Load())
	if wanted != applied && in.child.SetThreads(ctx, wanted) != nil {
		in.threads.applied <- 0 // Nobody knows whether the call arrived.
		return false
	}
	in.threads.applied <- wanted
	return true
}
