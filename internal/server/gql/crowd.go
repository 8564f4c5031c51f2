package gql

import (
	"runtime/debug"
	"sync"
	"time"
)

const (
	// largeCrowd is how many streams hold memory that is worth a collection.
	largeCrowd = 1000
	// crowdSettles is how long the rest of a crowd gets to leave too.
	crowdSettles = 5 * time.Second
)

// crowd gives memory back once most of many streams have closed. An idle runtime would collect it
// only minutes later.
type crowd struct {
	mu         sync.Mutex
	open, peak int
}

func (c *crowd) enter() (leave func()) {
	c.change(+1)
	return func() { c.change(-1) }
}

func (c *crowd) change(by int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open += by
	if c.peak = max(c.peak, c.open); c.peak >= largeCrowd && c.open <= c.peak/4 {
		c.peak = c.open
		time.AfterFunc(crowdSettles, debug.FreeOSMemory)
	}
}
