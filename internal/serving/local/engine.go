package local

import (
	"context"
	"time"

	"github.com/tiltyard/tiltyard/gpu"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/serving"
)

// engine is what is remembered of a Spec across the processes that serve it.
type engine struct {
	spec serving.Spec
	// live is nil while the engine is asleep.
	live *instance

	restarts int
	// crashed is set from a crash or hang until the engine is ready again.
	crashed bool
	// revive asks for a start even though no request is waiting.
	revive bool
	// problem is why the last process ended, if it failed. unloadable adds that it never got ready.
	problem    *fault.Error
	unloadable bool
	backoff    time.Duration
	retryAt    time.Time
}

type phase int

const (
	loading phase = iota
	ready
	stopping
)

// instance is one life of an engine, from the promise of its memory to its exit.
type instance struct {
	engine *engine
	spec   serving.Spec
	shares []gpu.Share
	kill   context.CancelFunc
	done   chan struct{}

	phase phase
	// child and readyAt are set once it has loaded.
	child   child
	readyAt time.Time
	// suspect is set while its last health check has failed.
	suspect  bool
	leases   int
	lastUsed time.Time
	threads  threadShare
}

// child is an engine's process. Tests of the policy have their own.
type child interface {
	serving.Engine
	Health(ctx context.Context) error
	SetThreads(ctx context.Context, threads int) error
	PID() int
	// Exited is closed when the process has ended.
	Exited() <-chan struct{}
	// Stop kills the process and waits for it.
	Stop()
	// Failure says what happened, with how the process ended and its last words. It is called after Stop.
	Failure(what string) *fault.Error
}

// stop takes the instance out of service. It is killed at its last release, or else after grace.
func (in *instance) stop(grace time.Duration) {
	in.phase = stopping
	if in.leases == 0 {
		in.kill()
	} else {
		time.AfterFunc(grace, in.kill)
	}
}

func (in *instance) resident() gpu.Resident {
	resident := gpu.Resident{Name: in.spec.Name, State: gpu.Idle, LastUsed: in.lastUsed, Shares: in.shares}
	switch {
	case in.phase == loading:
		resident.State = gpu.Loading
	case in.phase == stopping:
		resident.State = gpu.Leaving
	case in.leases > 0:
		resident.State = gpu.Busy
	}
	return resident
}
