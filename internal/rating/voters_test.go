package rating_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/rating/ratingtest"
)

// fitVoters rates the votes of known voters, and any further ones.
func fitVoters(t *testing.T, opts rating.Options, voters [][]rating.Counts, unattributed ...rating.Counts) *rating.Board {
	t.Helper()
	opts.Voters = slices.Values(voters)
	board, err := rating.Fit(t.Context(), append(slices.Concat(voters...), unattributed...), opts)
	require.NoError(t, err)
	return board
}

func rowOf(t *testing.T, board *rating.Board, model rating.ID) rating.Rating {
	t.Helper()
	row, ok := board.Rating(model)
	require.True(t, ok)
	return row
}

// coverage counts how often the figures of boards of equal models hold the truth.
type coverage struct{ intervals, differences, ranks, rows, pairs float64 }

func (c *coverage) add(board *rating.Board) {
	var models []rating.ID
	for i, r := range board.Ratings {
		models = append(models, r.Model)
		c.rows++
		if low, high := r.Interval(); low <= rating.Center && rating.Center <= high {
			c.intervals++
		}
		for _, other := range board.Ratings[:i] {
			c.pairs++
			if d, _ := board.Difference(other.Model, r.Model); d.ChanceBetter() <= 0.975 {
				c.differences++
			}
		}
	}
	// A rank range spans the others that the model has not been told apart from.
	for _, rank := range board.Ranks(models) {
		c.ranks += float64(rank.Worst-rank.Best) / 2
	}
}

func TestIntervalsCoverTheTruthForEveryCrowd(t *testing.T) {
	t.Parallel()
	const rounds, models, battles = 200, 5, 5000
	for name, crowd := range map[string]struct {
		voters     int
		heavyShare float64
		// independentAtMost shows that the crowd is one that misleads independent errors.
		independentAtMost float64
	}{
		"10 voters":                     {10, 0, 0.6},
		"100 voters":                    {100, 0, 0.88},
		"500 voters":                    {500, 0, 0.96},
		"400 and one who casts a third": {401, 1.0 / 3, 0.6},
		"more voters than clusters":     {1500, 0.2, 0.8},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var plain, adjusted, independent coverage
			for seed := range uint64(rounds) {
				voters := ratingtest.NewArena(seed, models, 0).NewCrowd(crowd.voters, 100)
				voters.HeavyShare = crowd.heavyShare
				voters.VoteEvenly(battles)
				board := fitVoters(t, rating.Options{Prior: 1}, voters.Counts)
				plain.add(board)
				independent.add(board.Independent())
				adjusted.add(fitVoters(t, rating.Options{Prior: 1, Seat: true, Length: true}, voters.Counts))
			}
			t.Logf("intervals %.1f%% (adjusted %.1f%%, independent %.1f%%), differences %.1f%%", 100*plain.intervals/plain.rows,
				100*adjusted.intervals/adjusted.rows, 100*independent.intervals/independent.rows, 100*plain.differences/plain.pairs)
			for _, c := range []coverage{plain, adjusted} {
				assert.InDelta(t, 0.955, c.intervals/c.rows, 0.035)
				assert.InDelta(t, 0.955, c.differences/c.pairs, 0.035)
				assert.InDelta(t, c.differences, c.ranks, 1e-9, "rank ranges go by the same margins")
			}
			assert.Less(t, independent.intervals/independent.rows, crowd.independentAtMost)
		})
	}
}

func TestEachModelsIntervalGoesByItsOwnVoters(t *testing.T) {
	t.Parallel()
	const rounds, newcomer = 300, 4
	covered := 0.0
	for seed := range uint64(rounds) {
		arena := ratingtest.NewArena(seed, newcomer+1, 0)
		crowd := arena.NewCrowd(300, 100)
		for i := range 1500 {
			first, second := arena.Pair(newcomer)
			crowd.Vote(i%300, first, second)
		}
		for i := range 600 {
			crowd.Vote(i%4, newcomer, arena.IntN(newcomer))
		}
		board := fitVoters(t, rating.Options{Prior: 1}, crowd.Counts)
		d, _ := board.Difference(0, newcomer)
		require.Equal(t, []int{4, 4}, []int{rowOf(t, board, newcomer).NumVoters, d.NumVoters})
		if low, high := rowOf(t, board, newcomer).Interval(); low <= rating.Center && rating.Center <= high {
			covered++
		}
	}
	t.Logf("%.1f%%", 100*covered/rounds)
	assert.InDelta(t, 0.955, covered/rounds, 0.035)
}

func TestClusteredErrorOfTwoModelsByHand(t *testing.T) {
	t.Parallel()
	// Ten voters have 100 battles each. Half give the first model 60 wins, and half 40.
	var voters [][]rating.Counts
	for i := range 10 {
		wins := 40 + 20*(i%2)
		voters = append(voters, []rating.Counts{{A: 0, B: 1, AWins: wins, BWins: 100 - wins}})
	}
	d, ok := fitVoters(t, rating.Options{}, voters).Difference(0, 1)
	require.True(t, ok)
	const score, hessian, jackknife, studentAt9 = 10, 250.0, 999.0 / 900, 2.262157
	assert.InDelta(t, studentAt9*math.Sqrt(10)*score/hessian*jackknife*rating.PointsPerLogit, rating.Margin(d.StandardError), 1e-3)
	assert.InDelta(t, rating.PointsPerLogit/math.Sqrt(hessian), d.IndependentError, 1e-9)
	assert.Equal(t, rating.Support{NumVoters: 10}, d.Support)
}

func TestVotersChangeNothingButTheErrors(t *testing.T) {
	t.Parallel()
	crowd := ratingtest.NewArena(1, 6, 80).NewCrowd(8, 100)
	crowd.VoteEvenly(4000)
	opts := rating.Options{Prior: 1, Seat: true}
	without, err := rating.Fit(t.Context(), slices.Concat(crowd.Counts...), opts)
	require.NoError(t, err)
	with := fitVoters(t, opts, crowd.Counts)
	for i, r := range without.Ratings {
		assert.Equal(t, r.Value, with.Ratings[i].Value)
		assert.Greater(t, with.Ratings[i].StandardError, r.StandardError)
		assert.Equal(t, r.StandardError, with.Independent().Ratings[i].StandardError)
		assert.Equal(t, rating.Support{NumUnattributed: r.Battles()}, r.Support)
	}
	want, _ := without.Difference(0, 1)
	got, _ := with.Independent().Difference(0, 1)
	assert.Equal(t, want.StandardError, got.StandardError)

	opts.VotersOf = with
	again, err := rating.Fit(t.Context(), slices.Concat(crowd.Counts...), opts)
	require.NoError(t, err)
	assert.Equal(t, with.Ratings, again.Ratings)
}

func TestASingleVotersIntervalIsThatVoters(t *testing.T) {
	t.Parallel()
	alone := []rating.Counts{{A: 0, B: 1, AWins: 300, BWins: 200}}
	row := rowOf(t, fitVoters(t, rating.Options{Prior: 1}, [][]rating.Counts{alone}), 0)
	assert.True(t, row.SingleVoter())
	assert.InDelta(t, row.IndependentError, row.StandardError, 1e-9)

	mixed := rowOf(t, fitVoters(t, rating.Options{Prior: 1}, [][]rating.Counts{alone}, rating.Counts{A: 0, B: 1, Ties: 7}), 0)
	assert.Equal(t, rating.Support{NumVoters: 1, NumUnattributed: 7}, mixed.Support)
	assert.False(t, mixed.SingleVoter())
}

func TestOneVoteAVoterCostsLittle(t *testing.T) {
	t.Parallel()
	for _, battles := range []int{2, 3, 10, 400, 5000} {
		var voters [][]rating.Counts
		for i := range battles {
			voters = append(voters, []rating.Counts{{A: 0, B: 1, AWins: i % 2, BWins: 1 - i%2}})
		}
		if battles > 512 {
			arena := ratingtest.NewArena(1, 0, 0)
			arena.Shuffle(battles, func(i, j int) { voters[i], voters[j] = voters[j], voters[i] })
		}
		row := rowOf(t, fitVoters(t, rating.Options{Prior: 1}, voters), 0)
		assert.InEpsilon(t, row.IndependentError, row.StandardError, 0.06, "%d battles", battles)
	}
}

func TestTheSeatEffectAllowsForVoters(t *testing.T) {
	t.Parallel()
	// One voter of twenty always takes the first seat, and the others have no such habit.
	voters := [][]rating.Counts{{{A: 0, B: 1, AWins: 500}, {A: 1, B: 0, AWins: 500}}}
	for range 19 {
		voters = append(voters, []rating.Counts{{A: 0, B: 1, AWins: 50, BWins: 50}, {A: 1, B: 0, AWins: 50, BWins: 50}})
	}
	board := fitVoters(t, rating.Options{Prior: 1, Seat: true}, voters)
	low, _ := board.Effects(0).Seat.Interval()
	independentLow, _ := board.Independent().Effects(0).Seat.Interval()
	assert.Negative(t, low)
	assert.Positive(t, independentLow)
	assert.Equal(t, 20, board.Effects(0).Seat.NumVoters)
}

func TestVoterCountsThatAreAheadOfTheCountsDoNoHarm(t *testing.T) {
	t.Parallel()
	counts := []rating.Counts{{A: 0, B: 1, AWins: 5, BWins: 5}, {A: 2, B: 3, Ties: 1}}
	voters := [][]rating.Counts{{{A: 0, B: 1, AWins: 6}, {A: 0, B: 9, AWins: 1}}, {}, {{A: 0, B: 1, BWins: 5}, {A: 1, B: 2, Ties: 1}}}
	board, err := rating.Fit(t.Context(), counts, rating.Options{Prior: 1, Voters: slices.Values(voters)})
	require.NoError(t, err)
	assert.Equal(t, rating.Support{NumVoters: 2}, rowOf(t, board, 0).Support)
	assert.Less(t, rowOf(t, board, 0).StandardError, 200.0)
	unattributed := rowOf(t, board, 2)
	assert.Equal(t, unattributed.IndependentError, unattributed.StandardError)
}
