package rating_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/rating/ratingtest"
)

func TestGroupsThatNeverMetAreRatedApart(t *testing.T) {
	t.Parallel()
	small := []rating.Counts{{A: 1, B: 2, AWins: 8, BWins: 2}}
	large := []rating.Counts{{A: 5, B: 6, AWins: 3, BWins: 4}, {A: 6, B: 7, AWins: 1, BWins: 4}}
	board := fit(t, append(large, small...), rating.Options{Prior: 1})
	assert.Equal(t, []rating.ID{5, 1}, board.Groups)
	for _, alone := range fit(t, small, rating.Options{Prior: 1}).Ratings {
		assert.InDelta(t, alone.Value, row(t, board, alone.Model).Value, 1e-9)
		assert.InDelta(t, alone.StandardError, row(t, board, alone.Model).StandardError, 1e-9)
	}
	_, ok := board.Difference(1, 5)
	assert.False(t, ok)
	ranks := board.Ranks(upTo(8))
	assert.Equal(t, []int{1, 2, 1}, []int{ranks[1].Place, ranks[2].Place, ranks[7].Place})
}

func TestRanksComeFromErrorsOfDifferences(t *testing.T) {
	t.Parallel()
	// Model 4 has met hardly anybody, which blurs the mean and so every interval, but not the other differences.
	board := fit(t, []rating.Counts{
		{A: 1, B: 2, AWins: 5300, BWins: 4700}, {A: 2, B: 3, AWins: 5000, BWins: 5000}, {A: 3, B: 4, AWins: 1, BWins: 2},
	}, rating.Options{})
	low, _ := row(t, board, 1).Interval()
	_, high := row(t, board, 2).Interval()
	assert.Less(t, low, high)

	assert.Equal(t, map[rating.ID]rating.Rank{
		4: {Place: 1, Best: 1, Worst: 4}, 1: {Place: 2, Best: 1, Worst: 2},
		2: {Place: 3, Best: 2, Worst: 4}, 3: {Place: 3, Best: 2, Worst: 4},
	}, board.Ranks(upTo(5)))
	assert.Equal(t, map[rating.ID]rating.Rank{1: {Place: 1, Best: 1, Worst: 1}, 3: {Place: 2, Best: 2, Worst: 2}},
		board.Ranks([]rating.ID{3, 1, 3}))
}

func TestRanksOfALongHistoryAgreeWithEveryDifference(t *testing.T) {
	t.Parallel()
	const models = 150
	arena := ratingtest.NewArena(1, models, 80)
	arena.TieRate = 0.3
	live := arena.PlaySuccession(8, 0, 6)
	board := fit(t, arena.Counts, rating.Options{Prior: 1, Live: live})
	for _, ranked := range [][]rating.ID{upTo(models), arena.Perm(models)[:40]} {
		for model, rank := range board.Ranks(ranked) {
			want := rating.Rank{Place: 1, Best: 1, Worst: len(ranked)}
			for _, other := range ranked {
				d, _ := board.Difference(model, other)
				if d.Value < 0 {
					want.Place++
				}
				if chance := d.ChanceBetter(); chance < 0.025 {
					want.Best++
				} else if chance > 0.975 {
					want.Worst--
				}
			}
			assert.Equal(t, want, rank)
		}
	}
}

func TestChanceBetter(t *testing.T) {
	t.Parallel()
	assert.InDelta(t, 0.975, rating.Difference{Estimate: rating.Estimate{Value: 19.6, StandardError: 10}}.ChanceBetter(), 1e-5)
	assert.InDelta(t, 0.158655, rating.Difference{Estimate: rating.Estimate{Value: -10, StandardError: 10}}.ChanceBetter(), 1e-6)
	assert.Equal(t, 0.5, rating.Difference{}.ChanceBetter())
}
