package sample

import (
	"cmp"
	"math"
	"slices"
)

// choice is a token with its logit or, later, its weight.
type choice struct {
	id    int32
	value float32
}

// byValue puts the highest first, and of equals the lowest id.
func byValue(a, b choice) int {
	if a.value != b.value {
		return cmp.Compare(b.value, a.value)
	}
	return cmp.Compare(a.id, b.id)
}

// highest returns the k highest logits in order, where 0 < k <= len(logits). It needs scan's peaks.
func (s *Scratch) highest(logits []float32, k int) []choice {
	// k columns reach the k-th highest peak, so no logit below it is among the k highest.
	floor := float32(math.Inf(-1))
	if k <= columns {
		floor = kthHighest(s.peaks, k)
	}
	s.pool = s.pool[:0]
	for column, peak := range s.peaks {
		if peak < floor {
			continue
		}
		for id := column; id < len(logits); id += columns {
			if logits[id] >= floor {
				s.pool = append(s.pool, choice{int32(id), logits[id]})
			}
		}
	}
	keepHighest(s.pool, k)
	slices.SortFunc(s.pool[:k], byValue)
	return s.pool[:k]
}

func kthHighest(values []float32, k int) float32 {
	var pool [columns]choice
	for i, value := range values {
		pool[i] = choice{int32(i), value}
	}
	keepHighest(pool[:], k)
	return pool[k-1].value
}

// keepHighest moves the k highest choices to the front, the k-th of them to its place, by quickselect.
func keepHighest(pool []choice, k int) {
	for len(pool) > 1 {
		at := partition(pool)
		switch {
		case at == k-1:
			return
		case at >= k:
			pool = pool[:at]
		default:
			pool, k = pool[at+1:], k-at-1
		}
	}
}

// nucleus returns the fewest of the heaviest choices whose weights reach mass, in no order.
func nucleus(pool []choice, mass float64) []choice {
	// Those before low are in, and those from high on are out.
	low, high := 0, len(pool)
	for low < high {
		at := low + partition(pool[low:high])
		if heavier := total(pool[low:at]); heavier >= mass {
			high = at
		} else {
			low, mass = at+1, mass-heavier-float64(pool[at].value)
		}
	}
	return pool[:max(low, 1)]
}

// partition puts the middle choice in its sorted place, which it returns, with the higher ones before it.
func partition(pool []choice) int {
	last := len(pool) - 1
	pool[last/2], pool[last] = pool[last], pool[last/2]
	pivot, at := pool[last], 0
	for i, c := range pool[:last] {
		if c.value > pivot.value || c.value == pivot.value && c.id < pivot.id {
			pool[i], pool[at] = pool[at], c
			at++
		}
	}
	pool[at], pool[last] = pivot, pool[at]
	return at
}

func total(pool []choice) float64 {
	sum := 0.0
	for _, c := range pool {
		sum += float64(c.value)
	}
	return sum
}
