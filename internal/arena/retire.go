package arena

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/statuschange"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Retirement says when the arena takes a submission out of battles.
type Retirement struct {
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

const (
	// leastPool is what a battle needs.
	leastPool = 2
	// knownAfter is how many battles make an opponent's rating good enough to judge another by.
	knownAfter = 30
)

// observe adds a rated battle to the evidence that a submission is under the bar.
func (c *Config) observe(ratings *board.Board, sub *ent.Submission, opponentID string, score float64) {
	own, opponent := ratings.Row(sub.ID, false), ratings.Row(opponentID, false)
	if own == nil || opponent == nil || own.Group != opponent.Group || opponent.Record.Battles() < min(knownAfter, c.Board.MinBattles) {
		return
	}
	if bar := ratings.Bar(own.Group); bar != nil {
		sub.Weakness.Observe(*bar, opponent.Rating.Value, score)
	}
}

// A contender is a submission of the pool, as retirement sees it.
type contender struct {
	id string
	// spared is set for a protected submission and for the target of an alias.
	spared bool
	// sinceReturn counts its battles since the arena last retired it.
	sinceReturn int
	figures     record.Retirement
}

type dismissal struct {
	contender
	cause submission.Cause
}

// plan returns who is to go, and why.
func (r Retirement) plan(pool []contender, minBattles, retiredToday int) (plan []dismissal) {
	pool = slices.DeleteFunc(slices.Clone(pool), func(c contender) bool { return c.spared })
	slices.SortStableFunc(pool, func(x, y contender) int { return cmp.Compare(number(x.figures.Rating), number(y.figures.Rating)) })
	dismiss := func(reason statuschange.Reason, due func(c contender, poolSize int) (detail string)) {
		pool = slices.DeleteFunc(pool, func(c contender) bool {
			c.figures.PoolSize -= len(plan)
			detail := due(c, c.figures.PoolSize)
			if detail == "" || c.figures.PoolSize <= leastPool {
				return false
			}
			c.figures.Reason = string(reason)
			plan = append(plan, dismissal{c, submission.Cause{Reason: reason, Detail: detail}})
			return true
		})
	}
	settled := func(c contender) bool { return c.sinceReturn >= minBattles && c.figures.Rating != nil }

	dismiss(statuschange.ReasonUnderperforming, func(c contender, poolSize int) string {
		f := c.figures
		if !settled(c) || f.Bar == nil || f.Evidence < rating.RetireAt || poolSize <= r.MinPool || retiredToday+len(plan) >= r.PerDay {
			return ""
		}
		return fmt.Sprintf("After %d battles it was rated %.0f, and the bar was %.0f. The evidence that it is under the bar was %.3g, where %.0f is enough.",
			f.Battles, *f.Rating, *f.Bar, f.Evidence, rating.RetireAt)
	})
	dismiss(statuschange.ReasonBattleBudget, func(c contender, _ int) string {
		if r.BattleBudget == 0 || c.sinceReturn < r.BattleBudget {
			return ""
		}
		return fmt.Sprintf("It has used its budget of %d battles. This says nothing of how good it is.", r.BattleBudget)
	})
	dismiss(statuschange.ReasonCapacity, func(c contender, poolSize int) string {
		if r.MaxPool == 0 || poolSize <= r.MaxPool || !settled(c) {
			return ""
		}
		return fmt.Sprintf("The pool had %d submissions and has room for %d. At %.0f it was the lowest-rated that could go.",
			poolSize, r.MaxPool, *c.figures.Rating)
	})
	return plan
}

func number(x *float64) float64 {
	if x == nil {
		return 0
	}
	return *x
}

// Retire takes out of battles the submissions that are weak, over budget or beyond the pool's capacity.
func (s *Service) Retire(ctx context.Context) error {
	ratings, err := s.Boards.Board(ctx)
	if err != nil {
		return err
	}
	if plan, err := s.planRetirements(viewer.System(ctx), s.db.Read, ratings); err != nil || len(plan) == 0 {
		return err
	}
	return s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		plan, err := s.planRetirements(ctx, tx.Client, ratings)
		for _, d := range plan {
			if err == nil {
				_, err = submission.Retire(ctx, tx, d.id, d.cause)
			}
			if err == nil {
				// One that is deployed again starts afresh.
				err = tx.Submission.Update().Where(entsub.ID(d.id)).SetRetirement(&d.figures).SetWeakness(rating.Retirement{}).Exec(ctx)
			}
		}
		return err
	})
}

func (s *Service) planRetirements(ctx context.Context, client *ent.Client, ratings *board.Board) ([]dismissal, error) {
	subs, err := client.Submission.Query().Where(s.submissions.TakesBattles()).WithAliases().
		Select(entsub.FieldStatus, entsub.FieldNumBattles, entsub.FieldWeakness, entsub.FieldRetirement).All(ctx)
	if err != nil {
		return nil, err
	}
	pool, anyWeak := make([]contender, len(subs)), false
	for i, sub := range subs {
		c := contender{
			id: sub.ID, spared: sub.Status == entsub.StatusPROTECTED || len(sub.Edges.Aliases) > 0, sinceReturn: sub.NumBattles,
			figures: record.Retirement{At: time.Now().UTC(), Battles: sub.NumBattles, Evidence: sub.Weakness.Evidence(), PoolSize: len(subs)},
		}
		if sub.Retirement != nil {
			c.sinceReturn -= sub.Retirement.Battles
		}
		if row := ratings.Row(sub.ID, false); row != nil {
			c.figures.Rating, c.figures.Bar = &row.Rating.Value, ratings.Bar(row.Group)
		}
		pool[i], anyWeak = c, anyWeak || sub.Weakness.Due()
	}

	today := 0
	if anyWeak {
		today, err = client.StatusChange.Query().Where(
			statuschange.ReasonEQ(statuschange.ReasonUnderperforming), statuschange.CreatedAtGT(time.Now().Add(-24*time.Hour)),
		).Count(ctx)
		if err != nil {
			return nil, err
		}
	}
	return s.config.Retirement.plan(pool, s.config.Board.MinBattles, today), nil
}
