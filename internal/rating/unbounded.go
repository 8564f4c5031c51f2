package rating

import (
	"fmt"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// UnboundedError names models whose battles against the rest of their group all ended the same way.
// Without a prior, the further their ratings move from the rest the better they fit.
type UnboundedError struct {
	Models []ID
	// Won is set if they won all those battles, and unset if they lost them.
	Won bool
}

// Error implements error.
func (e *UnboundedError) Error() string {
	return fmt.Sprintf("models %v %s every battle against the rest", e.Models, e.Verb())
}

// Verb returns "won" or "lost".
func (e *UnboundedError) Verb() string {
	if e.Won {
		return "won"
	}
	return "lost"
}

// checkBounded tests the condition for finite ratings: a chain of wins and ties leads from every model
// to every other of its group.
func (p *problem) checkBounded() error {
	for _, downward := range []bool{true, false} {
		reached := p.reach(downward)
		for _, g := range p.groups {
			sides := map[bool][]ID{}
			for _, i := range g.members {
				sides[reached[i]] = append(sides[reached[i]], p.models[i].id)
			}
			if len(sides[false]) == 0 {
				continue
			}
			cause := &UnboundedError{Models: sides[false], Won: downward}
			if !g.held && len(sides[true]) < len(sides[false]) {
				cause = &UnboundedError{Models: sides[true], Won: !downward}
			}
			return fault.New(fault.InvalidInput,
				"Without a prior there are no finite ratings, because some models %s every battle against the rest.", cause.Verb()).
				WithHint("Use a prior above 0.").WithCause(cause)
		}
	}
	return nil
}

// reach marks the models to which a chain of wins and ties (or else of losses and ties) leads from a model
// that stays in place.
func (p *problem) reach(downward bool) []bool {
	next := make([][]int32, len(p.models))
	for _, c := range p.cells {
		a, b := c.a, c.b
		if !downward {
			a, b = b, a
		}
		if c.wins+c.ties > 0 {
			next[a] = append(next[a], b)
		}
		if c.losses+c.ties > 0 {
			next[b] = append(next[b], a)
		}
	}
	var stack []int32
	for i, m := range p.models {
		if m.unknown == none {
			stack = append(stack, int32(i))
		}
	}
	reached := make([]bool, len(p.models))
	for len(stack) > 0 {
		i := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if !reached[i] {
			reached[i] = true
			stack = append(stack, next[i]...)
		}
	}
	return reached
}
