package compare

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/comparisonmatch"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/rating"
)

// mostFolds bounds the refits of the jackknife.
const mostFolds = 40

// Standing is a submission's result as it is shown.
type Standing struct {
	record.ComparisonStanding
	Submission *ent.Submission
}

// Rating returns its strength within the comparison.
func (s *Standing) Rating() board.Rating {
	return board.Rating{Value: s.Value, StandardError: s.StandardError}
}

// Standings returns the ranking of a comparison that was loaded with its submissions.
func Standings(c *ent.Comparison) []*Standing {
	standings := make([]*Standing, len(c.Standings))
	for i, s := range c.Standings {
		standings[i] = &Standing{s, contestant(c, s.SubmissionID)}
	}
	return standings
}

func contestant(c *ent.Comparison, id string) *ent.Submission {
	return c.Edges.Submissions[slices.IndexFunc(c.Edges.Submissions, func(sub *ent.Submission) bool { return sub.ID == id })]
}

// rank returns the standings from the matches that have an outcome, and how many those are.
func rank(ctx context.Context, client *ent.Client, comparisonID string) ([]record.ComparisonStanding, int, error) {
	matches, err := client.ComparisonMatch.Query().Where(comparisonmatch.ComparisonID(comparisonID), comparisonmatch.OutcomeNotNil()).All(ctx)
	if err != nil {
		return nil, 0, fmt.Errorf("read the judged matches: %w", err)
	}
	standings, err := standingsOf(ctx, matches)
	if err != nil {
		return nil, 0, err
	}
	return standings, len(matches), addCategories(ctx, client, comparisonID, matches, standings)
}

// standingsOf rates the submissions. A reply takes part in every match of its conversation, so matches are not
// independent, and the fit's own errors are too small. Each error is therefore at least that of a jackknife which
// leaves out whole conversations.
func standingsOf(ctx context.Context, matches []*ent.ComparisonMatch) ([]record.ComparisonStanding, error) {
	var ids []string
	for _, m := range matches {
		ids = append(ids, m.AID, m.BID)
	}
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	folds := foldsOf(matches, ids)
	options := rating.Options{Prior: rating.DefaultPrior}
	fit, err := rating.Fit(ctx, slices.Concat(folds...), options)
	if err != nil {
		return nil, fmt.Errorf("fit the ratings: %w", err)
	}
	var without []*rating.Board
	for k := range folds {
		b, err := rating.Fit(ctx, slices.Concat(slices.Concat(folds[:k], folds[k+1:])...), options)
		if err != nil {
			return nil, err
		}
		without = append(without, b)
	}

	standings, ranks := make([]record.ComparisonStanding, len(fit.Ratings)), fit.Ranks(models(len(ids)))
	for i, r := range fit.Ratings {
		s := record.ComparisonStanding{
			SubmissionID: ids[r.Model], Value: r.Value, Group: 1 + slices.Index(fit.Groups, r.Group),
			Rank: ranks[r.Model].Place, BestRank: 1, Wins: r.Wins, Losses: r.Losses, Ties: r.Ties,
			StandardError: max(r.StandardError, jackknife(without, func(b *rating.Board) (float64, bool) {
				r, ok := b.Rating(r.Model)
				return r.Value, ok
			})),
		}
		for _, other := range fit.Ratings {
			d, connected := fit.Difference(r.Model, other.Model)
			margin := rating.Margin(max(d.StandardError, jackknife(without, func(b *rating.Board) (float64, bool) {
				d, ok := b.Difference(r.Model, other.Model)
				return d.Value, ok
			})))
			if connected && d.Value < -margin {
				s.BestRank++
			}
			if connected && d.Value <= margin {
				s.WorstRank++
			}
		}
		standings[i] = s
	}
	return standings, nil
}

func models(n int) []rating.ID {
	all := make([]rating.ID, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// foldsOf deals the conversations out, and adds up the matches of each hand.
func foldsOf(matches []*ent.ComparisonMatch, ids []string) [][]rating.Counts {
	rounds := byRound(matches)
	records := make([]map[[2]rating.ID]rating.Record, min(len(rounds), mostFolds))
	for k, number := range slices.Sorted(maps.Keys(rounds)) {
		if k < len(records) {
			records[k] = map[[2]rating.ID]rating.Record{}
		}
		fold := records[k%len(records)]
		for _, m := range rounds[number] {
			pair := [2]rating.ID{slices.Index(ids, m.AID), slices.Index(ids, m.BID)}
			fold[pair] = fold[pair].With(m.Outcome.Score())
		}
	}
	folds := make([][]rating.Counts, len(records))
	for k, fold := range records {
		for pair, r := range fold {
			folds[k] = append(folds[k], rating.Counts{A: pair[0], B: pair[1], AWins: r.Wins, BWins: r.Losses, Ties: r.Ties})
		}
	}
	return folds
}

// jackknife returns the standard error of a figure, from its value without each fold.
func jackknife(without []*rating.Board, figure func(*rating.Board) (float64, bool)) float64 {
	var values []float64
	var sum, squares float64
	for _, b := range without {
		if value, ok := figure(b); ok {
			values, sum = append(values, value), sum+value
		}
	}
	n := float64(len(values))
	for _, value := range values {
		squares += (value - sum/n) * (value - sum/n)
	}
	return math.Sqrt(squares * max(n-1, 0) / max(n, 1))
}
