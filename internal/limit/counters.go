package limit

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// slots counts what callers hold open. A check and its change happen under one lock, so concurrent callers
// never pass a limit together. A caller who holds nothing takes no memory.
type slots struct {
	mu   sync.Mutex
	open map[caller]int
}

func (s *slots) change(c caller, by, most int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if by > 0 && s.open[c]+by > most {
		return false
	}
	s.add(c, by)
	return true
}

// add needs the lock.
func (s *slots) add(c caller, by int) {
	if s.open == nil {
		s.open = map[caller]int{}
	}
	s.open[c] += by
	if s.open[c] == 0 {
		delete(s.open, c)
	}
}

// A bound says which limit of a pool was met.
type bound int

const (
	noBound bound = iota
	totalBound
	shareBound
)

// A pool has a total, of which each caller may hold a share. The total is counted under the zero caller.
type pool struct{ slots }

// take counts n for the caller, unless it returns the bound that forbids it.
func (p *pool) take(c caller, n, share, total int) bound {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.open[caller{}]+n > total:
		return totalBound
	case p.open[c]+n > share:
		return shareBound
	}
	p.add(c, n)
	p.add(caller{}, n)
	return noBound
}

func (p *pool) giveBack(c caller, n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.add(c, -n)
	p.add(caller{}, -n)
}

// generation is how many callers a set of buckets remembers at least, and half of how many at most.
const generation = 50_000

// buckets holds a token bucket for each recent caller. When the young generation is full, the old one
// is forgotten, so a flood of addresses takes bounded memory and a caller who keeps asking is kept.
type buckets struct {
	mu         sync.Mutex
	young, old map[caller]*rate.Limiter
}

// take returns zero if the caller has n tokens, and else how long they must wait.
func (b *buckets) take(c caller, n, most int, period time.Duration) time.Duration {
	if most == 0 || n == 0 {
		return 0
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	bucket := b.young[c]
	if bucket == nil {
		bucket = b.old[c]
		if bucket == nil {
			bucket = rate.NewLimiter(rate.Limit(float64(most)/period.Seconds()), most)
		}
		if b.young == nil || len(b.young) == generation {
			b.young, b.old = map[caller]*rate.Limiter{}, b.young
		}
		b.young[c] = bucket
	}
	now := time.Now()
	if bucket.AllowN(now, n) {
		return 0
	}
	return max(time.Millisecond, time.Duration((float64(n)-bucket.TokensAt(now))/float64(most)*float64(period)))
}
