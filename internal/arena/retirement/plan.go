package retirement

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/statuschange"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/submission"
)

// Rules say when the arena takes a submission out of battles.
type Rules struct {
	// MinPool is the size under which no weak submission is retired. The bar is relative, so without a
	// floor the pool would shrink to its best.
	MinPool int
	// PerDay is how many weak submissions are retired in 24 hours. Zero means none.
	PerDay int
	// BattleBudget, unless zero, retires any submission after that many rated battles.
	BattleBudget int
	// MaxPool, unless zero, retires the lowest-rated settled submissions of a larger pool.
	MaxPool int
}

// leastPool is what a battle needs.
const leastPool = 2

// A candidate is a submission of the pool, as retirement sees it.
type candidate struct {
	id string
	// spared is set for a protected submission and for the target of an alias.
	spared bool
	// sinceReturn counts its battles since the arena last retired it.
	sinceReturn int
	figures     record.Retirement
}

// rating is 0 for a submission that has none.
func (c candidate) rating() float64 { return *cmp.Or(c.figures.Rating, new(0.0)) }

// A decision retires one candidate.
type decision struct {
	candidate
	cause submission.Cause
}

// plan returns who is to go, and why.
func (r Rules) plan(pool []candidate, minBattles, retiredToday int) (plan []decision) {
	pool = slices.DeleteFunc(slices.Clone(pool), func(c candidate) bool { return c.spared })
	slices.SortStableFunc(pool, func(x, y candidate) int { return cmp.Compare(x.rating(), y.rating()) })
	retire := func(reason statuschange.Reason, due func(c candidate) (detail string)) {
		pool = slices.DeleteFunc(pool, func(c candidate) bool {
			c.figures.PoolSize -= len(plan)
			detail := due(c)
			if detail == "" || c.figures.PoolSize <= leastPool {
				return false
			}
			c.figures.Reason = string(reason)
			plan = append(plan, decision{c, submission.Cause{Reason: reason, Detail: detail}})
			return true
		})
	}
	settled := func(c candidate) bool { return c.sinceReturn >= minBattles && c.figures.Rating != nil }

	retire(statuschange.ReasonUnderperforming, func(c candidate) string {
		f := c.figures
		weak := settled(c) && f.Bar != nil && *f.Rating < *f.Bar && f.Evidence >= rating.RetireAt
		if !weak || f.PoolSize <= r.MinPool || retiredToday+len(plan) >= r.PerDay {
			return ""
		}
		return fmt.Sprintf("After %d battles it was rated %.0f, and the bar was %.0f. The evidence that it is under the bar was %.3g, from %d voters, where %.0f is enough.",
			f.Battles, *f.Rating, *f.Bar, f.Evidence, *f.NumVoters, rating.RetireAt)
	})
	retire(statuschange.ReasonBattleBudget, func(c candidate) string {
		if r.BattleBudget == 0 || c.sinceReturn < r.BattleBudget {
			return ""
		}
		return fmt.Sprintf("It has used its budget of %d battles. This says nothing of how good it is.", r.BattleBudget)
	})
	retire(statuschange.ReasonCapacity, func(c candidate) string {
		if r.MaxPool == 0 || c.figures.PoolSize <= r.MaxPool || !settled(c) {
			return ""
		}
		return fmt.Sprintf("The pool had %d submissions and has room for %d. At %.0f it was the lowest-rated that could go.",
			c.figures.PoolSize, r.MaxPool, *c.figures.Rating)
	})
	return plan
}
