package gql

import (
	"runtime/debug"
	"sync"
	"time"
)

const (
	// manyStreams is how many streams hold memory that is worth a collection.
	manyStreams = 1000
	// freeMemoryDelay is how long the remaining streams get to close too.
	freeMemoryDelay = 5 * time.Second
)

// streamCount gives memory back to the system once most of many streams have closed. An idle runtime
// would collect it only minutes later. It is safe for concurrent use.
type streamCount struct {
	mu        sync.Mutex
	now, peak int
}

func (c *streamCount) open() (closed func()) {
	c.add(+1)
	return func() { c.add(-1) }
}

func (c *streamCount) add(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now += n
	c.peak = max(c.peak, c.now)
	if c.peak >= manyStreams && c.now <= c.peak/4 {
		c.peak = c.now
		time.AfterFunc(freeMemoryDelay, debug.FreeOSMemory)
	}
}
