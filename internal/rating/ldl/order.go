package ldl

import (
	"container/heap"
	"math"
	"slices"
)

// eliminationOrder returns the unknowns by approximate minimum degree, then the hubs, then the clique.
// Hubs would come last anyway, and keeping their degrees up to date would take quadratic time.
func eliminationOrder(neighbors [][]int32, clique []int32, maxEntries int) ([]int32, error) {
	n := len(neighbors)
	last := make([]bool, n)
	for _, v := range clique {
		last[v] = true
	}
	var hubs []int32
	for v, list := range neighbors {
		if !last[v] && float64(len(list)) > 10*math.Sqrt(float64(n)) {
			last[v] = true
			hubs = append(hubs, int32(v))
		}
	}

	g := newQuotientGraph(neighbors, last)
	order := make([]int32, 0, n)
	for entries := 0; g.queue.Len() > 0; {
		pivot := g.queue.items[0]
		heap.Pop(&g.queue)
		order = append(order, pivot)
		entries += g.eliminate(pivot)
		if entries > maxEntries {
			return nil, ErrTooDense
		}
	}
	return slices.Concat(order, hubs, clique), nil
}

// quotientGraph is what is left of a graph during elimination. Eliminating an unknown joins all its
// neighbors; that is stored as one element, named after the unknown, instead of as edges.
type quotientGraph struct {
	edges    [][]int32 // by unknown: the neighbors that no element covers
	elements [][]int32 // by unknown: the elements that it is in
	members  [][]int32 // by element; nil once a later element has absorbed it
	outside  []int     // by element: how many members are not in the newest element
	// reached and counted hold the pivot at which an unknown or an element was last seen.
	reached, counted []int32
	queue            degreeQueue
}

func newQuotientGraph(neighbors [][]int32, last []bool) *quotientGraph {
	n := len(neighbors)
	g := &quotientGraph{
		edges: make([][]int32, n), elements: make([][]int32, n), members: make([][]int32, n),
		outside: make([]int, n),
		reached: slices.Repeat([]int32{-1}, n), counted: slices.Repeat([]int32{-1}, n),
		queue: degreeQueue{degree: make([]int, n), index: make([]int, n)},
	}
	for v, list := range neighbors {
		if !last[v] {
			g.edges[v] = slices.Clone(list)
			g.queue.degree[v] = len(list)
			heap.Push(&g.queue, int32(v))
		} else {
			g.queue.index[v] = -1
		}
	}
	return g
}

// eliminate removes the pivot, updates the degrees of its neighbors and returns their number.
func (g *quotientGraph) eliminate(pivot int32) int {
	front := g.absorb(pivot)
	for _, v := range front {
		for _, e := range g.elements[v] {
			if g.counted[e] != pivot {
				g.counted[e], g.outside[e] = pivot, len(g.members[e])
			}
			g.outside[e]--
		}
	}
	for _, v := range front {
		if g.queue.index[v] < 0 {
			continue
		}
		g.edges[v] = slices.DeleteFunc(g.edges[v], func(w int32) bool { return g.reached[w] == pivot })
		g.elements[v] = slices.DeleteFunc(g.elements[v], func(e int32) bool { return g.members[e] == nil })
		degree := len(g.edges[v]) + len(front) - 1
		for _, e := range g.elements[v] {
			degree += g.outside[e]
		}
		g.elements[v] = append(g.elements[v], pivot)
		g.queue.degree[v] = degree
		heap.Fix(&g.queue, g.queue.index[v])
	}
	return len(front)
}

// absorb merges the pivot's edges and elements into one new element, and returns its members.
func (g *quotientGraph) absorb(pivot int32) []int32 {
	var front []int32
	add := func(list []int32) {
		for _, v := range list {
			if g.reached[v] != pivot {
				g.reached[v] = pivot
				front = append(front, v)
			}
		}
	}
	g.reached[pivot] = pivot
	add(g.edges[pivot])
	for _, e := range g.elements[pivot] {
		add(g.members[e])
		g.members[e] = nil
	}
	g.edges[pivot], g.elements[pivot], g.members[pivot] = nil, nil, front
	return front
}

// degreeQueue is a heap of unknowns, least degree first.
type degreeQueue struct {
	items  []int32
	degree []int // by unknown
	index  []int // by unknown: its place in items, or -1 for one that is kept for last
}

func (q *degreeQueue) Len() int { return len(q.items) }

func (q *degreeQueue) Less(i, j int) bool {
	a, b := q.items[i], q.items[j]
	return q.degree[a] < q.degree[b] || q.degree[a] == q.degree[b] && a < b
}

func (q *degreeQueue) Swap(i, j int) {
	q.items[i], q.items[j] = q.items[j], q.items[i]
	q.index[q.items[i]], q.index[q.items[j]] = i, j
}

func (q *degreeQueue) Push(item any) {
	v, _ := item.(int32)
	q.index[v] = len(q.items)
	q.items = append(q.items, v)
}

func (q *degreeQueue) Pop() any {
	v := q.items[len(q.items)-1]
	q.items = q.items[:len(q.items)-1]
	return v
}
