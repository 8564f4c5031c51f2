package local

import (
	"fmt"
	"time"

	"github.com/tiltyard/tiltyard/gpu"
)

const (
	loadingReason = "The engine is loading the model."
	suspectReason = "The engine did not answer its last health check."
)

// update makes a change under the lock and acts on what follows from it.
func (r *Runtime) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	r.pruneQueue()
	if r.ctx.Err() == nil {
		r.schedule()
	}
}

// pass is what one walk along the queue has found so far.
type pass struct {
	now time.Time
	// inLine has the reason of each engine that waits for memory. Only the first may take any.
	inLine map[*engine]string
	ahead  int
	// yielding names the engines that the first in line waits for. Requests behind it stay off them.
	yielding map[string]bool
	// wake is when to look again though nothing has happened, or zero.
	wake time.Time
}

func (p *pass) wakeBy(at time.Time) {
	if p.wake.IsZero() || at.Before(p.wake) {
		p.wake = at
	}
}

// schedule serves the queue in order. A request overtakes an earlier one only where that cannot
// delay it: when its engine is loaded and need not give way.
func (r *Runtime) schedule() {
	p := &pass{now: time.Now(), inLine: map[*engine]string{}, yielding: map[string]bool{}}
	for _, w := range r.queue {
		r.serve(p, w)
	}
	r.pruneQueue()
	for _, e := range r.engines {
		if e.revive && e.live == nil {
			r.revive(p, e)
		}
	}
	r.shareThreads()
	if !p.wake.IsZero() {
		r.alarm.Reset(p.wake.Sub(p.now))
	}
}

func (r *Runtime) serve(p *pass, w *waiter) {
	e := w.engine
	switch in := e.live; {
	case in == nil && p.now.Before(e.retryAt):
		p.wakeBy(e.retryAt)
		w.tell("The engine failed and is about to be restarted.")
	case in == nil:
		if _, known := p.inLine[e]; !known {
			p.inLine[e] = r.admit(p, e)
		}
		w.tell(p.inLine[e])
	case in.phase == loading:
		w.tell(loadingReason)
	case in.phase == stopping || p.yielding[e.spec.Name]:
		w.tell("The engine is giving way to a model that was asked for earlier.")
	case in.suspect:
		w.tell(suspectReason)
	default:
		w.grant(in)
	}
}

// admit starts a sleeping engine or makes room for it, and returns why its requests wait.
func (r *Runtime) admit(p *pass, e *engine) (reason string) {
	if p.ahead > 0 {
		p.ahead++
		return fmt.Sprintf("Waiting for memory, at position %d in the queue.", p.ahead)
	}
	decision, current := r.place(p, e)
	if current && decision.Shares != nil {
		r.start(e, decision.Shares)
		return loadingReason
	}
	if !decision.Outside {
		p.ahead++
	}
	for _, name := range append(decision.Drain, decision.Unload...) {
		p.yielding[name] = true
	}
	if !current {
		return ""
	}
	for _, name := range decision.Unload {
		r.cfg.Logger.Info("unloading an idle engine", "engine", name, "for", e.spec.Name)
		r.engines[name].live.stop(0)
	}
	return decision.Wait
}

// place decides on the last reading of the devices. Unless that is current, it asks for a new one,
// and the decision is good only for keeping the order.
func (r *Runtime) place(p *pass, e *engine) (decision gpu.Decision, current bool) {
	// What can never fit was refused before it joined the queue.
	decision, _ = r.ledger(r.reading.devices).Place(r.need(e.spec))
	current = r.reading.current(p.now)
	if !current {
		r.refreshReading()
	} else if decision.Shares == nil {
		p.wakeBy(r.reading.at.Add(readingLife)) // Other programs free their memory without telling.
	}
	return decision, current
}

// revive restarts a failed engine that nobody is waiting for, unless that would cost another its place.
func (r *Runtime) revive(p *pass, e *engine) {
	if p.now.Before(e.retryAt) {
		p.wakeBy(e.retryAt)
		return
	}
	if _, asked := p.inLine[e]; asked {
		return
	}
	decision, current := r.place(p, e)
	switch {
	case !current:
	case p.ahead > 0 || decision.Outside || len(decision.Unload)+len(decision.Drain) > 0:
		e.revive, e.problem, e.unloadable = false, nil, false
	case decision.Shares != nil:
		r.start(e, decision.Shares)
	}
}
