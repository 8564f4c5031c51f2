package serving

import (
	"context"
	"slices"
	"sync"
)

// admission keeps the tokens of the requests in flight within an engine's cache.
//
// The budget is one cache, which is exact while this client is the only one of a single engine. It
// cannot see other servers' requests, nor which copy of an engine a request reaches. So an overflow
// halves the budget, and successes raise it slowly, up to the caches of all copies.
//
// It is safe for concurrent use, and its mutex is never held while waiting. Requests are admitted in order
// of arrival, and one that exceeds the budget goes alone.
type admission struct {
	mu            sync.Mutex
	cache, copies int
	budget, held  int
	// overflows numbers the halvings, so that all requests that fail together cause one.
	overflows int
	waiting   []*ticket
}

// A ticket is one request's part of the cache.
type ticket struct {
	tokens    int
	overflows int
	admitted  chan struct{}
}

func (a *admission) resize(cache, copies int) {
	a.update(func() {
		if cache != a.cache {
			a.budget = cache
		}
		a.cache, a.copies = cache, max(1, copies)
		a.budget = min(a.budget, a.cache*a.copies)
	})
}

// cacheTokens is zero until resize has been called.
func (a *admission) cacheTokens() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.cache
}

// enter waits for room. Unless it fails, the ticket must be given to leave.
func (a *admission) enter(ctx context.Context, tokens int) (*ticket, error) {
	t := &ticket{tokens: tokens, admitted: make(chan struct{})}
	a.update(func() { a.waiting = append(a.waiting, t) })
	select {
	case <-t.admitted:
		return t, nil
	case <-ctx.Done():
	}
	a.update(func() {
		if at := slices.Index(a.waiting, t); at >= 0 {
			a.waiting = slices.Delete(a.waiting, at, at+1)
		} else {
			a.held -= t.tokens
		}
	})
	return nil, ctx.Err()
}

// leave gives the tokens back. overflowed says that the engine's cache was full in spite of the budget.
func (a *admission) leave(t *ticket, overflowed bool) {
	a.update(func() {
		switch {
		case !overflowed:
			a.budget = min(a.budget+max(1, t.tokens/16), a.cache*a.copies)
		case t.overflows == a.overflows:
			a.overflows++
			a.budget = min(a.budget, max(a.held, a.cache)) / 2
		}
		a.held -= t.tokens
	})
}

// update makes a change, and then admits whoever has room.
func (a *admission) update(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
	for len(a.waiting) > 0 && (a.held == 0 || a.held+a.waiting[0].tokens <= a.budget) {
		next := a.waiting[0]
		a.waiting = a.waiting[1:]
		a.held += next.tokens
		next.overflows = a.overflows
		close(next.admitted)
	}
}
