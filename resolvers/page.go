package resolvers

import (
	"errors"

	"github.com/tiltyard/tiltyard/internal/fault"
)

const (
	defaultPage = 50
	maxEvents   = 1000
)

// pageSize checks a connection's first and last, and returns the first to use.
func (r *Resolver) pageSize(first, last *int) (*int, error) {
	switch {
	case first == nil && last == nil:
		return new(min(defaultPage, r.s.MaxPage)), nil
	case first != nil && last != nil:
		return nil, fault.New(fault.InvalidInput, "Both first and last are given.").WithHint("Give one of them.").At("last")
	}
	return first, errors.Join(checkSize("first", first, r.s.MaxPage), checkSize("last", last, r.s.MaxPage))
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
