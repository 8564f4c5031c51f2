package rating_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/rating/ratingtest"
)

func fit(t *testing.T, counts []rating.Counts, opts rating.Options) *rating.Board {
	t.Helper()
	board, err := rating.Fit(t.Context(), counts, opts)
	require.NoError(t, err)
	return board
}

func row(t *testing.T, board *rating.Board, model rating.ID) rating.Rating {
	t.Helper()
	r, ok := board.Rating(model)
	require.True(t, ok, "model %d has no row", model)
	return r
}

func upTo(n int) []rating.ID {
	ids := make([]rating.ID, n)
	for i := range ids {
		ids[i] = i
	}
	return ids
}

func TestPriorKeepsAnUnbeatenModelFinite(t *testing.T) {
	t.Parallel()
	board := fit(t, []rating.Counts{{A: 1, B: 2, AWins: 5}, {A: 2, B: 3, AWins: 5, BWins: 5}}, rating.Options{Prior: 1})
	assert.InDelta(t, 1247.845, row(t, board, 1).Value, 5e-4)
	assert.InDelta(t, 876.0775, row(t, board, 2).Value, 5e-5)
	assert.InDelta(t, 876.0775, row(t, board, 3).Value, 5e-5)
	assert.Equal(t, rating.Record{Wins: 5, Losses: 10}, row(t, board, 2).Record)

	winner := row(t, board, 1)
	assert.Greater(t, winner.Fisher, winner.Sandwich)
	assert.Equal(t, winner.Fisher, winner.StandardError)
}

func TestTwoModelsMatchTheClosedForm(t *testing.T) {
	t.Parallel()
	board := fit(t, []rating.Counts{{A: 7, B: 3, AWins: 120, BWins: 40, Ties: 40}}, rating.Options{})
	information := 200 * 0.7 * 0.3
	sandwich := rating.PointsPerLogit * math.Sqrt(120*0.3*0.3+40*0.7*0.7+40*0.2*0.2) / information

	d, ok := board.Difference(7, 3)
	require.True(t, ok)
	assert.InDelta(t, 0.7, rating.WinChance(d.Value, 0), 1e-12)
	assert.InDelta(t, sandwich, d.StandardError, 1e-9)
	assert.InDelta(t, sandwich/2, row(t, board, 3).StandardError, 1e-9)
	assert.InDelta(t, rating.PointsPerLogit/math.Sqrt(information)/2, row(t, board, 3).Fisher, 1e-9)
}

func TestOnlyTiesStillHaveAnError(t *testing.T) {
	t.Parallel()
	board := fit(t, []rating.Counts{{A: 1, B: 2, Ties: 400}}, rating.Options{})
	assert.Zero(t, row(t, board, 1).Sandwich)
	assert.InDelta(t, rating.PointsPerLogit/20, row(t, board, 1).StandardError, 1e-9)
}

func TestNoFiniteRatingsIsAnErrorThatNamesTheModels(t *testing.T) {
	t.Parallel()
	core := []rating.Counts{{A: 1, B: 2, AWins: 3, BWins: 3}, {A: 2, B: 3, Ties: 1}}
	for _, test := range []struct {
		more []rating.Counts
		want rating.UnboundedError
	}{
		{[]rating.Counts{{A: 9, B: 1, AWins: 2}}, rating.UnboundedError{Models: []rating.ID{9}, Won: true}},
		{[]rating.Counts{{A: 9, B: 1, BWins: 50}, {A: 9, B: 2, BWins: 50}}, rating.UnboundedError{Models: []rating.ID{9}}},
		{[]rating.Counts{{A: 8, B: 9, Ties: 2}, {A: 3, B: 9, BWins: 1}}, rating.UnboundedError{Models: []rating.ID{8, 9}, Won: true}},
	} {
		_, err := rating.Fit(t.Context(), slices.Concat(core, test.more), rating.Options{})
		assert.True(t, fault.Is(err, fault.InvalidInput))
		cause, ok := errors.AsType[*rating.UnboundedError](err)
		require.True(t, ok)
		assert.Equal(t, test.want, *cause)
	}
}

func TestTermsThatExplainEverythingNeedAPrior(t *testing.T) {
	t.Parallel()
	for name, counts := range map[string][]rating.Counts{
		"first seat always won": {{A: 1, B: 2, AWins: 9}, {A: 2, B: 1, AWins: 9}},
		"seats never changed":   {{A: 1, B: 2, AWins: 9, BWins: 4}},
		"longer always won": {
			{A: 1, B: 2, AWins: 4, BWins: 4}, {A: 2, B: 1, AWins: 4, BWins: 4}, {A: 1, B: 2, Bucket: 3, AWins: 5},
		},
	} {
		_, err := rating.Fit(t.Context(), counts, rating.Options{Seat: true, Length: true})
		require.ErrorContains(t, err, "do not determine finite ratings", name)
		board := fit(t, counts, rating.Options{Prior: 1, Seat: true, Length: true})
		assert.InDelta(t, 0, board.Effects(1).Seat.Value, 700, name)
		assert.InDelta(t, 0, board.Effects(1).Length.Value, 700, name)
	}
}

func TestBadInputIsRefused(t *testing.T) {
	t.Parallel()
	good := []rating.Counts{{A: 1, B: 2, Ties: 1}, {A: 2, B: 3, Ties: 1}}
	for want, test := range map[string]struct {
		counts []rating.Counts
		opts   rating.Options
	}{
		"against itself":        {counts: []rating.Counts{{A: 1, B: 1, Ties: 1}}},
		"negative count":        {counts: []rating.Counts{{A: 1, B: 2, Ties: -1}}},
		"unknown length bucket": {counts: []rating.Counts{{A: 1, B: 2, Bucket: 11}}},
		"prior is -1":           {good, rating.Options{Prior: -1}},
		"prior is NaN":          {good, rating.Options{Prior: math.NaN()}},
		"not a finite number":   {good, rating.Options{Pin: &rating.Pin{Value: math.Inf(1)}}},
		"too many":              {good, rating.Options{MaxEntries: 2}},
	} {
		_, err := rating.Fit(t.Context(), test.counts, test.opts)
		require.ErrorContains(t, err, want)
		assert.NotNil(t, fault.As(err))
	}
}

func TestNoBattlesGiveAnEmptyBoard(t *testing.T) {
	t.Parallel()
	board := fit(t, []rating.Counts{{A: 1, B: 2}}, rating.Options{Prior: 1, Seat: true, Length: true, Live: []rating.ID{1}})
	assert.Empty(t, board.Ratings)
	assert.Empty(t, board.Ranks([]rating.ID{1}))
}

// Lopsided, sparse and unconnected records are where Newton's method and the groups could go wrong.
func TestShufflingAndRenamingChangeNothing(t *testing.T) {
	t.Parallel()
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		n := 2 + random.IntN(15)
		some := func() int { return random.IntN(2) * int(math.Pow(10, 5*random.Float64())) }
		counts := make([]rating.Counts, 1+random.IntN(30))
		for k := range counts {
			a := random.IntN(n)
			counts[k] = rating.Counts{
				A: a, B: (a + 1 + random.IntN(n-1)) % n, Bucket: random.IntN(7) - 3, AWins: some(), BWins: some(), Ties: some() / 100,
			}
		}
		opts := rating.Options{Prior: 1, Seat: seed%2 == 0, Length: seed%2 == 0}
		board := fit(t, counts, opts)

		random.Shuffle(len(counts), func(i, j int) { counts[i], counts[j] = counts[j], counts[i] })
		require.Equal(t, board.Ratings, fit(t, counts, opts).Ratings, "seed %d", seed)

		name := random.Perm(n)
		for k, c := range counts {
			counts[k].A, counts[k].B = name[c.A], name[c.B]
		}
		opts.Live = []rating.ID{}
		renamed := fit(t, counts, opts)
		for _, r := range board.Ratings {
			require.InDelta(t, r.Value, row(t, renamed, name[r.Model]).Value, 1e-6, "seed %d", seed)
			require.InDelta(t, r.StandardError, row(t, renamed, name[r.Model]).StandardError, 1e-4, "seed %d", seed)
		}
	}
}

func TestAdjustedFitRemovesSeatAndLength(t *testing.T) {
	t.Parallel()
	const seat, perUnit, battles = 20.0, 200.0, 200_000
	arena := ratingtest.NewArena(1, 6, 0)
	var squares float64
	for range battles {
		a, b := arena.Pair(6)
		// The models are equally good, but those with higher IDs write more.
		x, y := 50+40*a+arena.IntN(200), 50+40*b+arena.IntN(200)
		term := float64(x-y) / float64(x+y+1)
		squares += term * term
		arena.Play(a, b, rating.LengthBucket(x, y), seat+perUnit*term)
	}
	plain, _ := fit(t, arena.Counts, rating.Options{Prior: 1}).Difference(5, 0)
	assert.Greater(t, plain.Value, 70.0)

	board := fit(t, arena.Counts, rating.Options{Prior: 1, Seat: true, Length: true})
	for _, r := range board.Ratings {
		assert.InDelta(t, rating.Center, r.Value, 3*r.StandardError)
	}
	assert.InDelta(t, seat, board.Effects(1).Seat.Value, 3*board.Effects(1).Seat.StandardError)
	assert.InDelta(t, perUnit*math.Sqrt(squares/battles), board.Effects(1).Length.Value, 3*board.Effects(1).Length.StandardError)
	assert.Less(t, board.Effects(1).Length.StandardError, 2.0)
}

func TestSuccessionKeepsItsProgressInASparseSystem(t *testing.T) {
	t.Parallel()
	const models, pool = 2000, 20
	arena := ratingtest.NewArena(1, models, 0)
	for i := range arena.Strengths {
		arena.Strengths[i] += 300 * float64(i) / models
	}
	live := arena.PlaySuccession(pool, 2, 10)
	board := fit(t, arena.Counts, rating.Options{Prior: 1, Live: live, MaxEntries: 2 * models * pool})

	var progress float64
	for i := range 100 {
		progress += (row(t, board, models-1-i).Value - row(t, board, 99-i).Value) / 100
	}
	assert.InDelta(t, 285, progress, 25)
	d, _ := board.Difference(live[5], live[6])
	assert.True(t, d.Exact)
	d, _ = board.Difference(100, 1900)
	assert.False(t, d.Exact)
	assert.Equal(t, row(t, board, 100).StandardError+row(t, board, 1900).StandardError, d.StandardError)
}
