package resolvers

import (
	"errors"
	"reflect"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/fault"
)

const (
	defaultPage = 50
	maxEvents   = 1000
)

// fit refuses a cursor from a list with another order. like is of the type that this one is ordered by,
// or nil for the id.
func fit(like any, cursors ...*ent.Cursor) error {
	for _, c := range cursors {
		if c != nil && reflect.TypeOf(c.Value) != reflect.TypeOf(like) {
			return graph.ErrCursor
		}
	}
	return nil
}

// submissionOrders has an example value for each order of submissions.
var submissionOrders = map[string]any{"CREATED_AT": time.Time{}, "SLUG": "", "NUM_BATTLES": int64(0)}

// pageSize checks a connection's first and last, and the cursors of one that is ordered by id. It
// returns the first to use.
func (r *Resolver) pageSize(first, last *int, cursors ...*ent.Cursor) (*int, error) {
	if err := fit(nil, cursors...); err != nil {
		return nil, err
	}
	switch {
	case first == nil && last == nil:
		return new(min(defaultPage, r.s.MaxPage)), nil
	case first != nil && last != nil:
		return nil, fault.New(fault.InvalidInput, "Both first and last are given.").WithHint("Give one of them.").At("last")
	}
	return first, fault.Map(errors.Join(checkSize("first", first, r.s.MaxPage), checkSize("last", last, r.s.MaxPage)), func(f *fault.Error) *fault.Error {
		return f.WithHint("Use 0 to %d (--max-page), and fetch the rest with a cursor.", r.s.MaxPage)
	})
}

func checkSize(name string, size *int, most int) error {
	switch {
	case size == nil:
	case *size < 0:
		return fault.New(fault.OutOfRange, "%s is %d.", name, *size).WithHint("Use 0 to %d.", most).At(name)
	case *size > most:
		return fault.New(fault.LimitExceeded, "%s is %d, and a page holds at most %d.", name, *size, most).
			WithHint("Fetch the rest with a cursor.").At(name)
	}
	return nil
}

// checked blames the caller for the one error that entgql's filters have.
func checked[Q any](filter func(Q) (Q, error)) func(Q) (Q, error) {
	return func(query Q) (Q, error) {
		query, err := filter(query)
		if err != nil {
			return query, fault.New(fault.InvalidInput, "A filter inside and, or or not is empty.").WithHint("Give it a condition, or leave it out.").At("where")
		}
		return query, nil
	}
}
