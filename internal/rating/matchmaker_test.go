package rating_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/rating/ratingtest"
)

// shares returns how often each pair comes up, in seat order.
func shares(t *testing.T, m *rating.Matchmaker, weight rating.Weight) map[[2]rating.ID]float64 {
	t.Helper()
	const draws = 30_000
	random, result := rand.New(rand.NewPCG(1, 0)), map[[2]rating.ID]float64{}
	for range draws {
		a, b, ok := m.Draw(random.Float64, weight)
		if !ok || a == b {
			t.Fatalf("drew %d and %d, ok %v", a, b, ok)
		}
		result[[2]rating.ID{a, b}] += 1.0 / draws
	}
	return result
}

func TestDrawsFollowGainWithFairSeats(t *testing.T) {
	t.Parallel()
	board := fit(t, []rating.Counts{{A: 0, B: 1, AWins: 60, BWins: 40}, {A: 1, B: 2, AWins: 7, BWins: 3}}, rating.Options{})
	gains, total := map[[2]rating.ID]float64{{0, 1}: 0, {0, 2}: 0, {1, 2}: 0}, 0.0
	for pair := range gains {
		d, _ := board.Difference(pair[0], pair[1])
		p := rating.WinChance(d.Value, 0)
		deviation := d.StandardError / rating.PointsPerLogit
		wv := p * (1 - p) * deviation * deviation
		gains[pair] = wv / (1 + wv)
		total += gains[pair]
	}
	got := shares(t, rating.NewMatchmaker(board, upTo(3)), nil)
	for pair, gain := range gains {
		want := (0.8*gain/total + 0.2/3) / 2
		assert.InDelta(t, want, got[pair], 0.01)
		assert.InDelta(t, want, got[[2]rating.ID{pair[1], pair[0]}], 0.01)
	}
}

func TestNewModelsAndStrangeGroupsGetBattles(t *testing.T) {
	t.Parallel()
	board := fit(t, []rating.Counts{{A: 0, B: 1, AWins: 99, BWins: 99}, {A: 2, B: 3, AWins: 99, BWins: 99}}, rating.Options{})
	got := shares(t, rating.NewMatchmaker(board, upTo(5)), nil)
	assert.InDelta(t, 0.01, got[[2]rating.ID{0, 1}], 0.005)
	assert.InDelta(t, 0.06, got[[2]rating.ID{0, 2}], 0.005)
	assert.InDelta(t, 0.06, got[[2]rating.ID{4, 3}], 0.005)
}

func TestWeightsPreferAndExclude(t *testing.T) {
	t.Parallel()
	m := rating.NewMatchmaker(nil, upTo(20))
	// At the small scale nearly every proposal is turned down, so the slow draw decides.
	for _, scale := range []float64{1, 1e-3} {
		weights := map[rating.ID]float64{3: scale, 7: scale, 9: scale / 2, 11: math.NaN()}
		got := shares(t, m, func(id rating.ID) float64 { return weights[id] })
		assert.Len(t, got, 6)
		assert.InDelta(t, 0.25, got[[2]rating.ID{7, 3}], 0.01)
		assert.InDelta(t, 0.125, got[[2]rating.ID{3, 9}], 0.01)
	}
}

func TestTooFewModels(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 0)).Float64
	onlyOne := func(id rating.ID) float64 { return map[rating.ID]float64{1: 1}[id] }
	for _, live := range [][]rating.ID{nil, {1, 1}, upTo(5)} {
		m := rating.NewMatchmaker(nil, live)
		_, _, ok := m.Draw(random, onlyOne)
		assert.False(t, ok)
		_, ok = m.Opponent(random, 1, onlyOne)
		assert.False(t, ok)
	}
}

func TestOpponentIsAnyOtherWelcomeModel(t *testing.T) {
	t.Parallel()
	random, m := rand.New(rand.NewPCG(1, 0)).Float64, rating.NewMatchmaker(nil, upTo(4))
	for model, want := range map[rating.ID]map[rating.ID]bool{2: {1: true, 3: true}, 50: {1: true, 2: true, 3: true}} {
		got := map[rating.ID]bool{}
		for range 100 {
			opponent, ok := m.Opponent(random, model, func(id rating.ID) float64 { return float64(id) })
			require.True(t, ok)
			got[opponent] = true
		}
		assert.Equal(t, want, got)
	}
}

func BenchmarkDraw(b *testing.B) {
	arena := ratingtest.NewArena(1, 200, 50)
	arena.PlayEvenly(200, 100_000)
	board, err := rating.Fit(b.Context(), arena.Counts, rating.Options{Prior: 1})
	require.NoError(b, err)
	m := rating.NewMatchmaker(board, upTo(200))
	for b.Loop() {
		m.Draw(arena.Float64, nil)
	}
}
