package chat

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// turnLength is how long background work may start new units beside live chat, once it has waited.
	turnLength = 2 * time.Second
	// maxPause bounds the wait for a turn, which is otherwise as long as the last turn took.
	maxPause = 15 * time.Second
)

var errGaveWay = errors.New("live chat has arrived")

// traffic counts live replies by lane, and has background work take turns with them.
//
// Live replies never wait for it. A unit of background work runs while its lanes are empty, and is
// interrupted when they no longer are. After a pause it gets a turn, in which it runs beside them to
// its end, so that it has about half of the time however busy the lanes are. One mutex guards the
// maps and the units' fields, and is never held while a unit waits or runs.
type traffic struct {
	mu    sync.Mutex
	live  map[string]int
	units map[*unit]bool
	// turns has the last turn of each set of lanes, which all units on that set share.
	turns map[string]*turn
}

// A turn ends when the last unit that began in it does.
type turn struct{ began, ended time.Time }

// A unit is background work that runs, or waits to.
type unit struct {
	lanes []string
	// paid is set if an interruption would waste a call to a provider.
	paid bool

	// wake receives when one of its lanes has emptied, or a turn has begun.
	wake chan struct{}
	// cancel ends the present attempt. It is nil during a turn.
	cancel context.CancelCauseFunc
	// interruptible is set once the attempt has asked an engine. Until then it may be asking a judge.
	interruptible bool
}

type unitKey struct{}

func (u *unit) turnKey() string { return strings.Join(u.lanes, "\n") }

func (t *traffic) enter(lane string) (leave func()) {
	t.change(lane, +1)
	return func() { t.change(lane, -1) }
}

func (t *traffic) change(lane string, by int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.init()
	t.live[lane] += by
	if t.live[lane] == 0 {
		delete(t.live, lane)
	}
	for u := range t.units {
		switch {
		case !slices.Contains(u.lanes, lane):
		case !t.busy(u):
			signal(u.wake)
		case u.interruptible:
			u.cancel(errGaveWay)
		}
	}
}

func (t *traffic) init() {
	if t.live == nil {
		t.live, t.units, t.turns = map[string]int{}, map[*unit]bool{}, map[string]*turn{}
	}
}

func (t *traffic) busy(u *unit) bool {
	return slices.ContainsFunc(u.lanes, func(lane string) bool { return t.live[lane] > 0 })
}

// run calls work until it has not been interrupted, and onWait before it first waits.
func (t *traffic) run(ctx context.Context, u *unit, work func(context.Context) error, onWait func()) error {
	u.wake = make(chan struct{}, 1)
	defer t.forget(u)
	var pauseOver <-chan time.Time
	for {
		if done, err := t.try(ctx, u, work); done {
			return err
		}
		if pauseOver == nil {
			onWait()
			pauseOver = time.After(t.pause(u))
		}
		select {
		case <-u.wake:
		case <-pauseOver:
			t.beginTurn(u)
			pauseOver = nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (t *traffic) try(ctx context.Context, u *unit, work func(context.Context) error) (done bool, err error) {
	attempt, cancel := context.WithCancelCause(context.WithValue(ctx, unitKey{}, u))
	defer cancel(nil)
	if !t.begin(u, cancel) {
		return false, nil
	}
	err = work(attempt)
	return err == nil || !errors.Is(context.Cause(attempt), errGaveWay), err
}

// begin registers the unit, and reports whether it may run.
func (t *traffic) begin(u *unit, cancel context.CancelCauseFunc) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.init()
	t.units[u], u.cancel, u.interruptible = true, cancel, false
	if last := t.turns[u.turnKey()]; last != nil && time.Since(last.began) < turnLength {
		u.cancel = nil
		return true
	}
	return !t.busy(u)
}

// allowInterrupt notes that the context's unit, if it has one, is about to ask for a reply.
func (t *traffic) allowInterrupt(ctx context.Context) {
	t.mu.Lock()
	defer t.mu.Unlock()
	u, ok := ctx.Value(unitKey{}).(*unit)
	if !ok || u.paid || u.cancel == nil {
		return
	}
	u.interruptible = true
	if t.busy(u) {
		u.cancel(errGaveWay)
	}
}

func (t *traffic) pause(u *unit) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	last := t.turns[u.turnKey()]
	if last == nil {
		return turnLength
	}
	return min(max(last.ended.Sub(last.began), turnLength), maxPause)
}

func (t *traffic) beginTurn(u *unit) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.turns, func(_ string, old *turn) bool { return time.Since(old.began) > idleLaneLife })
	t.turns[u.turnKey()] = &turn{began: time.Now()}
	for other := range t.units {
		signal(other.wake)
	}
}

func (t *traffic) forget(u *unit) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.units, u)
	if last := t.turns[u.turnKey()]; last != nil && u.cancel == nil {
		last.ended = time.Now()
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
