package ldl

import (
	"context"
	"errors"
	"slices"
)

// ErrSingular reports a matrix that is not positive definite, as far as rounding can tell.
var ErrSingular = errors.New("the matrix is singular")

// leastPivot is the share of a diagonal entry that must survive elimination.
const leastPivot = 1e-13

// Number is the type of a matrix's entries. A complex matrix is symmetric, not Hermitian.
type Number interface{ float64 | complex128 }

// Matrix holds in turn a symmetric matrix, its factor and its inverse, all in the same slots.
type Matrix[T Number] struct {
	*Pattern
	// Values is indexed by Pattern.Slot. An entry and its mirror image share a slot.
	Values []T
}

// NewMatrix returns a matrix of zeros.
func NewMatrix[T Number](p *Pattern) *Matrix[T] {
	return &Matrix[T]{Pattern: p, Values: make([]T, p.Entries())}
}

// span returns the rows and values in a range of slots.
func (m *Matrix[T]) span(from, to int) ([]int32, []T) {
	return m.rows[from:to], m.Values[from:to]
}

// below returns the part of a column under its diagonal.
func (m *Matrix[T]) below(j int) ([]int32, []T) { return m.span(m.start[j]+1, m.start[j+1]) }

// Factor replaces the matrix by its factor.
func (m *Matrix[T]) Factor(ctx context.Context) error {
	n := len(m.position)
	work := make([]T, n)
	// Each finished column waits, in a linked list, for the next row that it has an entry in.
	waiting, next, cursor := slices.Repeat([]int{-1}, n), make([]int, n), make([]int, n)
	wait := func(k, slot int) {
		if slot < m.start[k+1] {
			row := m.rows[slot]
			cursor[k], next[k], waiting[row] = slot, waiting[row], k
		}
	}
	for j := range n {
		if err := ctx.Err(); err != nil {
			return err
		}
		rows, values := m.span(m.start[j], m.start[j+1])
		for s, row := range rows {
			work[row] = values[s]
		}
		for k := waiting[j]; k >= 0; {
			slot, following := cursor[k], next[k]
			tailRows, tail := m.span(slot, m.start[k+1])
			subtract(work, tailRows, tail, tail[0]*m.Values[m.start[k]])
			wait(k, slot+1)
			k = following
		}
		if usable := realPart(work[j]) > leastPivot*realPart(values[0]); !usable {
			return ErrSingular
		}
		inverse := 1 / work[j]
		for s, row := range rows {
			values[s] = work[row] * inverse
		}
		values[0] = work[j]
		wait(j, m.start[j]+1)
	}
	return nil
}

// Solve replaces b by the x for which the matrix times x is b. It needs the factor.
func (m *Matrix[T]) Solve(b []T) {
	x := make([]T, len(b))
	for unknown, j := range m.position {
		x[j] = b[unknown]
	}
	for j := range x {
		rows, values := m.below(j)
		subtract(x, rows, values, x[j])
		x[j] /= m.Values[m.start[j]]
	}
	for j := len(x) - 1; j >= 0; j-- {
		rows, values := m.below(j)
		for s, row := range rows {
			x[j] -= values[s] * x[row]
		}
	}
	for unknown, j := range m.position {
		b[unknown] = x[j]
	}
}

// Invert replaces the factor by those entries of the matrix's inverse that have a slot. It uses
// Takahashi's recurrence, in which a column needs only entries that later columns have slots for.
func (m *Matrix[T]) Invert(ctx context.Context) error {
	n := len(m.position)
	column, product := make([]T, n), make([]T, n)
	for j := n - 1; j >= 0; j-- {
		if err := ctx.Err(); err != nil {
			return err
		}
		rows, values := m.below(j)
		for s, row := range rows {
			column[row], product[row] = values[s], 0
		}
		for _, k := range rows {
			laterRows, later := m.below(int(k))
			weight := column[k]
			sum := m.Values[m.start[k]] * weight
			for s, row := range laterRows {
				product[row] += later[s] * weight
				sum += later[s] * column[row]
			}
			product[k] += sum
		}
		diagonal := 1 / m.Values[m.start[j]]
		for s, row := range rows {
			diagonal += values[s] * product[row]
			values[s], column[row] = -product[row], 0
		}
		m.Values[m.start[j]] = diagonal
	}
	return nil
}

func subtract[T Number](from []T, rows []int32, values []T, times T) {
	values = values[:len(rows)]
	for s, row := range rows {
		from[row] -= values[s] * times
	}
}

func realPart[T Number](value T) float64 {
	if c, ok := any(value).(complex128); ok {
		return real(c)
	}
	f, _ := any(value).(float64)
	return f
}
