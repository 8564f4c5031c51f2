package arena

import (
	"context"
	"slices"
	"sync"
)

// opening lists the battles that this process is making for each voter, so that a burst of requests
// cannot have the engines answer more than the limit allows. Any goroutine may use it. It knows nothing
// of other processes: what holds the limit across them is the lock on the voter's row.
type opening struct {
	mu      sync.Mutex
	byVoter map[identity][]*attempt
}

type attempt struct {
	key   string
	ended chan struct{}
}

// begin returns how many other battles are being made for the voter. It first waits for one with the
// same idempotency key, whose battle the caller will then find.
func (o *opening) begin(ctx context.Context, who identity, key string) (others int, done func(), err error) {
	own := &attempt{key, make(chan struct{})}
	for {
		others, twin := o.add(who, own)
		if twin == nil {
			return others, func() { o.remove(who, own) }, nil
		}
		select {
		case <-twin.ended:
		case <-ctx.Done():
			return 0, nil, ctx.Err()
		}
	}
}

func (o *opening) add(who identity, own *attempt) (others int, twin *attempt) {
	o.mu.Lock()
	defer o.mu.Unlock()
	attempts := o.byVoter[who]
	if i := slices.IndexFunc(attempts, func(a *attempt) bool { return a.key != "" && a.key == own.key }); i >= 0 {
		return 0, attempts[i]
	}
	if o.byVoter == nil {
		o.byVoter = map[identity][]*attempt{}
	}
	o.byVoter[who] = append(attempts, own)
	return len(attempts), nil
}

func (o *opening) remove(who identity, own *attempt) {
	o.mu.Lock()
	defer o.mu.Unlock()
	close(own.ended)
	o.byVoter[who] = slices.DeleteFunc(o.byVoter[who], func(a *attempt) bool { return a == own })
	if len(o.byVoter[who]) == 0 {
		delete(o.byVoter, who)
	}
}
