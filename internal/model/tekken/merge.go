package tekken

import (
	"cmp"
	"container/heap"
)

type pair struct{ left, right int32 }

type merge struct{ rank, joined int32 }

// gone is the id of a symbol that has been joined to the one before it.
const gone = -1

// A symbol is a token in a word, linked to its neighbours by index.
type symbol struct {
	id         int32
	prev, next int
}

// A candidate is a merge that was possible at some time, for the symbol at an index and the next.
type candidate struct {
	pair
	merge
	at int
}

// appendMerged joins the bytes of a spelled word by the merges' ranks, and of equal ones the leftmost first.
// Like transformers, it drops a byte that the vocabulary lacks.
func (t *Tokenizer) appendMerged(ids []int32, word string) []int32 {
	var symbols []symbol
	for _, r := range word {
		if id, ok := t.ids[string(r)]; ok {
			symbols = append(symbols, symbol{id, len(symbols) - 1, len(symbols) + 1})
		}
	}
	pairAt := func(at int) pair {
		if at < 0 || symbols[at].next == len(symbols) {
			return pair{gone, gone}
		}
		return pair{symbols[at].id, symbols[symbols[at].next].id}
	}
	var queue candidates
	offer := func(at int) {
		p := pairAt(at)
		if m, ok := t.merges[p]; ok {
			heap.Push(&queue, candidate{p, m, at})
		}
	}
	for at := range symbols {
		offer(at)
	}
	for len(queue) > 0 {
		c := heap.Pop(&queue).(candidate)
		if pairAt(c.at) != c.pair {
			continue
		}
		left := &symbols[c.at]
		right := &symbols[left.next]
		left.id, left.next, right.id = c.joined, right.next, gone
		if left.next < len(symbols) {
			symbols[left.next].prev = c.at
		}
		offer(left.prev)
		offer(c.at)
	}
	for at := 0; at < len(symbols); at = symbols[at].next {
		ids = append(ids, symbols[at].id)
	}
	return ids
}

// candidates is a heap.Interface.
type candidates []candidate

func (q candidates) Len() int      { return len(q) }
func (q candidates) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *candidates) Push(c any)   { *q = append(*q, c.(candidate)) }

func (q candidates) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(q[i].rank, q[j].rank), cmp.Compare(q[i].at, q[j].at)) < 0
}

func (q *candidates) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
