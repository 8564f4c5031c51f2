package schedule

import "slices"

// cell stands for one decoded token in the backend's cache.
type cell struct{ holders int }

// sequence mirrors one of the backend's sequences.
type sequence struct {
	id     int
	tokens []int32
	cells  []*cell
}

// cache keeps the books of the backend's cache. Finished sequences stay in it, idle, until their
// cells or ids are needed.
type cache struct {
	backend  Backend
	capacity int
	used     int
	freeIDs  []int
	// idle is in order of last use, the oldest first.
	idle []*sequence
}

func newCache(backend Backend, cells, ids int) *cache {
	c := &cache{backend: backend, capacity: cells}
	for id := ids - 1; id >= 0; id-- {
		c.freeIDs = append(c.freeIDs, id)
	}
	return c
}

// open returns an empty sequence.
func (c *cache) open() *sequence {
	if len(c.freeIDs) == 0 {
		c.evict()
	}
	last := len(c.freeIDs) - 1
	s := &sequence{id: c.freeIDs[last]}
	c.freeIDs = c.freeIDs[:last]
	return s
}

// share starts the empty sequence target with the first length tokens of source.
func (c *cache) share(source, target *sequence, length int) {
	if length == 0 {
		return
	}
	c.backend.Share(source.id, target.id, length)
	target.tokens, target.cells = slices.Clone(source.tokens[:length]), slices.Clone(source.cells[:length])
	for _, shared := range target.cells {
		shared.holders++
	}
}

// reuse starts target with as much of tokens as an idle or a busy sequence holds.
func (c *cache) reuse(target *sequence, tokens []int32, busy []*sequence) {
	var best *sequence
	longest := 0
	for _, s := range slices.Concat(c.idle, busy) {
		if length := CommonPrefix(s.tokens, tokens); length > longest && c.backend.CanShare(s.id, length) {
			best, longest = s, length
		}
	}
	c.share(best, target, longest)
}

// makeRoom evicts idle sequences until count cells are free.
func (c *cache) makeRoom(count int) {
	for c.used+count > c.capacity && len(c.idle) > 0 {
		c.evict()
	}
}

// extend records that tokens were decoded at the end of s.
func (c *cache) extend(s *sequence, tokens []int32) {
	s.tokens = append(s.tokens, tokens...)
	for range tokens {
		s.cells = append(s.cells, &cell{holders: 1})
	}
	c.used += len(tokens)
}

// keep makes s the most recently used idle sequence, in place of those that it continues.
func (c *cache) keep(s *sequence) {
	if len(s.tokens) == 0 {
		c.drop(s)
		return
	}
	c.idle = slices.DeleteFunc(c.idle, func(old *sequence) bool {
		continued := CommonPrefix(old.tokens, s.tokens) == len(old.tokens)
		if continued {
			c.drop(old)
		}
		return continued
	})
	c.idle = append(c.idle, s)
}

func (c *cache) evict() {
	c.drop(c.idle[0])
	c.idle = slices.Delete(c.idle, 0, 1)
}

func (c *cache) drop(s *sequence) {
	c.backend.Drop(s.id)
	for _, held := range s.cells {
		held.holders--
		if held.holders == 0 {
			c.used--
		}
	}
	c.freeIDs = append(c.freeIDs, s.id)
}

// CommonPrefix returns the number of tokens with which both a and b begin.
func CommonPrefix(a, b []int32) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
