package segment

import (
	"context"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	// MinAge is the least time for which a large arena keeps a result.
	MinAge = 10 * time.Second
	// restFactor keeps a result for so many times as long as it took, if that is more.
	restFactor = 10
	cacheSize  = 256
)

// A cache keeps results that take long to read. Any goroutine may use it.
//
// Reads take turns, so that they use one processor and one connection however many requests there are, and so that
// requests for the same key share one read. A result that is kept never waits for a read. After clear, no result is
// returned from the cache whose read began before it.
type cache[Key comparable, Value any] struct {
	entries *lru.Cache[Key, entry[Value]]
	// turn is held during a read.
	turn chan struct{}
	// generation counts the calls of clear.
	generation atomic.Int64
}

type entry[Value any] struct {
	value      Value
	generation int64
	expiresAt  time.Time
}

func newCache[Key comparable, Value any]() *cache[Key, Value] {
	entries, _ := lru.New[Key, entry[Value]](cacheSize) // It fails only for a size under 1.
	return &cache[Key, Value]{entries: entries, turn: make(chan struct{}, 1)}
}

func (c *cache[Key, Value]) get(ctx context.Context, key Key, read func() (Value, error)) (value Value, err error) {
	if value, ok := c.kept(key); ok {
		return value, nil
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return value, ctx.Err()
	}
	if value, ok := c.kept(key); ok {
		return value, nil
	}
	generation, start := c.generation.Load(), time.Now()
	value, err = read()
	if err != nil {
		return value, err
	}
	end := time.Now()
	c.entries.Add(key, entry[Value]{value, generation, end.Add(max(MinAge, restFactor*end.Sub(start)))})
	return value, nil
}

func (c *cache[Key, Value]) kept(key Key) (Value, bool) {
	e, ok := c.entries.Get(key)
	return e.value, ok && e.generation == c.generation.Load() && time.Now().Before(e.expiresAt)
}

func (c *cache[Key, Value]) clear() {
	c.generation.Add(1)
	c.entries.Purge()
}
