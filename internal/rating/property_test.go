package rating_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tiltyard/tiltyard/internal/rating"
)

// anyCounts draws sparse and lopsided records too: unbeaten models, ties alone, groups that never met.
func anyCounts() *rapid.Generator[[]rating.Counts] {
	const models = 8
	battles := rapid.OneOf(rapid.Just(0), rapid.IntRange(0, 5), rapid.IntRange(0, 100_000))
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) rating.Counts {
		a := rapid.IntRange(0, models-1).Draw(t, "a")
		c := rating.Counts{
			A: a, B: (a + rapid.IntRange(1, models-1).Draw(t, "step")) % models, Bucket: rapid.IntRange(-rating.MaxBucket, rating.MaxBucket).Draw(t, "bucket"),
			AWins: battles.Draw(t, "aWins"), BWins: battles.Draw(t, "bWins"), Ties: battles.Draw(t, "ties"),
		}
		if c.AWins+c.BWins+c.Ties == 0 {
			c.AWins = 1
		}
		return c
	}), 1, 20)
}

func fitAny(t *rapid.T, counts []rating.Counts, adjusted bool) *rating.Board {
	board, err := rating.Fit(t.Context(), counts, rating.Options{Prior: rating.DefaultPrior, Seat: adjusted, Length: adjusted})
	require.NoError(t, err)
	return board
}

// The live board must survive whatever voters do.
func TestAnyRecordHasFiniteCenteredRatingsAndSoundRanks(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		board := fitAny(t, anyCounts().Draw(t, "counts"), rapid.Bool().Draw(t, "adjusted"))
		ranks, offsets := board.Ranks(upTo(8)), map[rating.ID]float64{}
		for _, r := range board.Ratings {
			require.Positive(t, r.StandardError)
			require.False(t, math.IsInf(r.StandardError, 0))
			rank := ranks[r.Model]
			require.True(t, slices.IsSorted([]int{1, rank.Best, rank.Place, rank.Worst, len(board.Ratings)}), rank)
			offsets[r.Group] += r.Value - rating.Center
		}
		for _, offset := range offsets {
			require.InDelta(t, 0, offset, 1e-6)
		}
	})
}

// At the maximum of the likelihood, each model's expected score equals its score, virtual ties included.
func TestAnyFitSolvesTheScoreEquations(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		counts := anyCounts().Draw(t, "counts")
		board, surplus := fitAny(t, counts, false), map[rating.ID]float64{}
		for _, c := range counts {
			a, _ := board.Rating(c.A)
			b, _ := board.Rating(c.B)
			battles := float64(c.AWins + c.BWins + c.Ties)
			virtual := battles * (1/float64(a.Battles()) + 1/float64(b.Battles()))
			excess := float64(c.AWins) + (float64(c.Ties)+virtual)/2 - (battles+virtual)*rating.WinChance(a.Value, b.Value)
			surplus[c.A] += excess
			surplus[c.B] -= excess
		}
		for _, excess := range surplus {
			require.InDelta(t, 0, excess, 1e-4)
		}
	})
}

func TestReversingEveryResultMirrorsAnyBoard(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		counts := anyCounts().Draw(t, "counts")
		reversed := rapid.Permutation(counts).Draw(t, "order")
		for i, c := range reversed {
			reversed[i].A, reversed[i].B = c.B, c.A
		}
		mirror := fitAny(t, reversed, false)
		for _, r := range fitAny(t, counts, false).Ratings {
			m, _ := mirror.Rating(r.Model)
			require.InDelta(t, 2*rating.Center, r.Value+m.Value, 1e-4)
			require.InEpsilon(t, r.StandardError, m.StandardError, 1e-4)
		}
	})
}
