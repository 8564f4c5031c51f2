package board

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tiltyard/tiltyard/internal/rating"
)

// Subset gathers some of the votes for a board of their own. One goroutine uses it.
type Subset struct {
	names names
	// cells has the sums for each pair and length bucket, under a key whose sums are zero.
	cells  map[rating.Counts]rating.Record
	voters voterTally
}

// NewSubset returns one without votes.
func NewSubset() *Subset {
	return &Subset{
		names: names{models: map[string]rating.ID{}}, cells: map[rating.Counts]rating.Record{},
		voters: voterTally{byID: map[string]*voterRows{}},
	}
}

// Add takes in a vote.
func (s *Subset) Add(v Vote) {
	cell := rating.Counts{A: s.names.model(v.AID), B: s.names.model(v.BID), Bucket: v.Bucket}
	s.cells[cell] = s.cells[cell].With(v.Score)
	if v.VoterID != "" {
		s.voters.set(v.VoterID, int64(s.voters.rows), withRecord(cell, rating.Record{}.With(v.Score)))
	}
}

func withRecord(cell rating.Counts, r rating.Record) rating.Counts {
	cell.AWins, cell.BWins, cell.Ties = r.Wins, r.Losses, r.Ties
	return cell
}

// Fit rates the submissions by these votes alone. Those with enough of them keep the mean rating that they have on
// the whole board, so a rating above a submission's own says that it does better here than its rivals do. The
// result serves only for views whose Method.Adjusted is the one given.
func (s *Subset) Fit(ctx context.Context, whole *Board, adjusted bool) (*Board, error) {
	s.voters.sort()
	opts := rating.Options{
		Prior: whole.config.Prior, MaxEntries: whole.config.maxEntries(), Seat: adjusted, Length: adjusted, Voters: s.voters.all,
		Carry: map[rating.ID]float64{}, Reserve: map[rating.ID]float64{},
	}
	counts, battles := make([]rating.Counts, 0, len(s.cells)), make([]int, len(s.names.ids))
	for _, cell := range slices.SortedFunc(maps.Keys(s.cells), compareCells) {
		r := s.cells[cell]
		counts = append(counts, withRecord(cell, r))
		battles[cell.A] += r.Battles()
		battles[cell.B] += r.Battles()
	}
	for model, id := range s.names.ids {
		row := whole.Row(id, adjusted)
		if row == nil {
			continue
		}
		opts.Reserve[model] = row.Rating.Value
		if battles[model] >= whole.config.MinBattles {
			opts.Carry[model] = row.Rating.Value
		}
	}
	fit, err := rating.Fit(ctx, counts, opts)
	if err != nil {
		return nil, fmt.Errorf("rate a subset of the votes: %w", err)
	}
	t := newTable(fit, s.names.ids, whole.roster, whole.config)
	// The time of this fit would change with every request, and a subscriber would get each as news.
	t.at = whole.plain.at
	return &Board{config: whole.config, roster: whole.roster, plain: t, adjusted: t}, nil
}

func compareCells(x, y rating.Counts) int { return cmp.Or(x.A-y.A, x.B-y.B, x.Bucket-y.Bucket) }
