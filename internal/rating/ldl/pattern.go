// Package ldl solves sparse symmetric systems by an L D Lᵀ factorization, and gives chosen entries of
// their inverses. Time and memory follow the entries of the factor, not the square of the size.
package ldl

import (
	"errors"
	"iter"
	"slices"
)

// ErrTooDense reports a factor with more entries than the caller allowed.
var ErrTooDense = errors.New("the factor has too many entries")

// Pattern says where the factor of a matrix may be other than zero. It never changes once made.
type Pattern struct {
	// position gives each unknown its place in the order of elimination, and order is its inverse.
	position []int32
	order    []int32
	// Column j owns the slots from start[j] to start[j+1]: its diagonal, then the rows below, ascending.
	start []int
	rows  []int32
}

// Analyze plans the factorization of a matrix whose entries off the diagonal join each unknown to its
// neighbors, which list each other once. The unknowns in clique are treated as all joined, so that
// Matrix.Invert covers every pair of them.
func Analyze(neighbors [][]int32, clique []int32, maxEntries int) (*Pattern, error) {
	order, err := eliminationOrder(neighbors, clique, maxEntries)
	if err != nil {
		return nil, err
	}
	n := len(order)
	p := &Pattern{position: make([]int32, n), order: order, start: make([]int, 1, n+1)}
	for j, unknown := range order {
		p.position[unknown] = int32(j)
	}

	children := make([][]int32, n)
	seenIn := slices.Repeat([]int32{-1}, n)
	for j := range int32(n) {
		add := func(row int32) {
			if row >= j && seenIn[row] != j {
				seenIn[row] = j
				p.rows = append(p.rows, row)
			}
		}
		add(j)
		for _, other := range neighbors[order[j]] {
			add(p.position[other])
		}
		for _, child := range children[j] {
			for _, row := range p.rows[p.start[child]:p.start[child+1]] {
				add(row)
			}
		}
		// The clique comes last, and the fill of its first column reaches all the others.
		if int(j) == n-len(clique) {
			for row := j; int(row) < n; row++ {
				add(row)
			}
		}
		if len(p.rows) > maxEntries {
			return nil, ErrTooDense
		}
		column := p.rows[p.start[j]:]
		slices.Sort(column)
		if len(column) > 1 {
			children[column[1]] = append(children[column[1]], j)
		}
		p.start = append(p.start, len(p.rows))
	}
	return p, nil
}

// Entries returns the number of slots.
func (p *Pattern) Entries() int { return len(p.rows) }

// Slot returns the index in Matrix.Values of the entry that joins two unknowns, or -1 if there is none.
func (p *Pattern) Slot(a, b int32) int {
	column, row := min(p.position[a], p.position[b]), max(p.position[a], p.position[b])
	first := p.start[column]
	if column == row {
		return first
	}
	offset, found := slices.BinarySearch(p.rows[first:p.start[column+1]], row)
	if !found {
		return -1
	}
	return first + offset
}

// Later yields the unknowns that share a slot with the given one and are eliminated after it. Over all unknowns
// that visits each slot off the diagonal once.
func (p *Pattern) Later(unknown int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		column := p.position[unknown]
		for _, row := range p.rows[p.start[column]+1 : p.start[column+1]] {
			if !yield(p.order[row]) {
				return
			}
		}
	}
}
