package limit

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// slots counts what callers hold open.
type slots struct {
	mu   sync.Mutex
	open map[caller]int
}

func (s *slots) change(c caller, by, most int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open = map[caller]int{}
	}
	if by > 0 && s.open[c]+by > most {
		return false
	}
	if s.open[c] += by; s.open[c] == 0 {
		delete(s.open, c)
	}
	return true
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
		if bucket = b.old[c]; bucket == nil {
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
