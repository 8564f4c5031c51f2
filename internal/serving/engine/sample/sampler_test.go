package sample

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func randomLogits(seed uint64, count int, spread float64) []float32 {
	random := rand.New(rand.NewPCG(seed, 0))
	logits := make([]float32, count)
	for i := range logits {
		logits[i] = float32(random.NormFloat64() * spread)
	}
	return logits
}

func sorted(logits []float32) []choice {
	var all []choice
	for id, logit := range logits {
		all = append(all, choice{int32(id), logit})
	}
	slices.SortFunc(all, byValue)
	return all
}

// plainOdds applies the settings one after the other to the sorted vocabulary.
func plainOdds(logits []float32, s Settings) map[int32]float64 {
	all := sorted(logits)
	if s.TopK > 0 {
		all = all[:min(s.TopK, len(all))]
	}
	weight := func(c choice) float64 { return math.Exp(float64(c.value-all[0].value) / s.Temperature) }
	mass, kept := 0.0, 0.0
	for _, c := range all {
		mass += weight(c)
	}
	odds := map[int32]float64{}
	for _, c := range all {
		if kept < s.TopP*mass && weight(c) >= s.MinP {
			odds[c.id] = weight(c)
			kept += weight(c)
		}
	}
	for id := range odds {
		odds[id] /= kept
	}
	return odds
}

func draws(t *testing.T, s *Sampler, logits []float32, count int) (ids []int32) {
	for range count {
		token, err := s.Draw(logits)
		require.NoError(t, err)
		ids = append(ids, token.ID)
	}
	return ids
}

func TestDrawsFollowTheSettings(t *testing.T) {
	t.Parallel()
	logits := randomLogits(1, 1500, 3)
	for _, settings := range []Settings{
		{Temperature: 1, TopP: 1},
		{Temperature: 0.5, TopP: 1, TopK: 5},
		{Temperature: 2, TopP: 0.3},
		{Temperature: 1, TopP: 1e-9},
		{Temperature: 1.5, TopP: 1, MinP: 0.2},
		{Temperature: 1, TopP: 1, MinP: 1},
		{Temperature: 3, TopP: 0.6, TopK: 40, MinP: 0.1},
		{Temperature: 2, TopP: 0.5, TopK: 1200, MinP: 0.15},
		{Temperature: 1e-300, TopP: 1, TopK: 9999},
	} {
		const count = 4000
		seen := map[int32]float64{}
		for _, id := range draws(t, New(settings, 7, 0, &Scratch{}), logits, count) {
			seen[id]++
		}
		odds := plainOdds(logits, settings)
		for id := range seen {
			require.Positive(t, odds[id], "%+v drew token %d", settings, id)
		}
		for id, p := range odds {
			require.InDelta(t, p*count, seen[id], 4*math.Sqrt(count*p*(1-p))+3, "%+v, token %d", settings, id)
		}
	}
}

func TestSelectionAgreesWithSorting(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		logits := randomLogits(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(1, 4000).Draw(t, "size"), 4)
		for i, logit := range logits {
			logits[i] = 1 + float32(math.Abs(math.Round(float64(logit)))) // Whole numbers, with many ties.
		}
		k := rapid.IntRange(1, len(logits)).Draw(t, "k")
		want := sorted(logits)[:k]
		var scratch Scratch
		scratch.scan(logits)

		require.Equal(t, want, scratch.highest(logits, k))

		pool := sorted(logits)
		slices.SortFunc(pool, func(a, b choice) int { return int(a.id - b.id) })
		got := nucleus(pool, total(want))
		slices.SortFunc(got, byValue)
		require.Equal(t, want, got)
	})
}

func TestLogProbIgnoresTheSettings(t *testing.T) {
	t.Parallel()
	logits := randomLogits(2, 50257, 5)
	logits[3] = float32(math.Inf(-1))
	sum := 0.0
	for _, logit := range logits {
		sum += math.Exp(float64(logit))
	}
	s := New(Settings{Temperature: 3, TopK: 3, TopP: 0.9, PresencePenalty: 1}, 1, 0, &Scratch{})
	for range 10 {
		token, err := s.Draw(logits)
		require.NoError(t, err)
		assert.InDelta(t, float64(logits[token.ID])-math.Log(sum), token.LogProb, 1e-5)
	}
}

func TestPenaltiesCountDrawnTokens(t *testing.T) {
	t.Parallel()
	logits := []float32{3, 1.5, 0}
	assert.Equal(t, []int32{0, 1, 0, 0, 0}, draws(t, New(Settings{PresencePenalty: 2}, 0, 0, &Scratch{}), logits, 5))
	assert.Equal(t, []int32{0, 1, 0, 2, 1}, draws(t, New(Settings{FrequencyPenalty: 2}, 0, 0, &Scratch{}), logits, 5))
	assert.Equal(t, []float32{3, 1.5, 0}, logits)
}

func TestSeedAndIndexFixTheDraws(t *testing.T) {
	t.Parallel()
	run := func(seed uint64, index int) []int32 {
		return draws(t, New(Settings{Temperature: 1, TopP: 1}, seed, index, &Scratch{}), make([]float32, 100), 20)
	}
	first := run(1, 1)
	assert.Equal(t, first, run(1, 1))
	assert.NotEqual(t, first, run(1, 0))
	assert.NotEqual(t, first, run(2, 0))
}

func TestBrokenLogitsAreAnError(t *testing.T) {
	t.Parallel()
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	for _, logits := range [][]float32{{1, nan}, {nan}, {1, inf}, {-inf, -inf}} {
		_, err := New(Settings{}, 0, 0, &Scratch{}).Draw(logits)
		assert.ErrorIs(t, err, ErrNotFinite, "%v", logits)
	}
}

func BenchmarkDraw(b *testing.B) {
	logits := randomLogits(1, 151936, 3)
	for _, settings := range []Settings{{}, {Temperature: 1, TopP: 1, TopK: 40}, {Temperature: 1, TopP: 0.9}, {Temperature: 1, TopP: 1}} {
		b.Run(fmt.Sprintf("t=%v,k=%v,p=%v", settings.Temperature, settings.TopK, settings.TopP), func(b *testing.B) {
			s := New(settings, 0, 0, &Scratch{})
			for b.Loop() {
				_, _ = s.Draw(logits)
			}
		})
	}
}

func TestRepetitionPenaltyScalesEachSeenTokenOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		logits []float32
		want   []int32
	}{
		// Token 0 is in the prompt, and falls to 4 at once. Drawing it lowers it no further.
		"positive logits are divided":    {[]float32{8, 6, 5, 3}, []int32{1, 2, 0, 0, 0}},
		"negative logits are multiplied": {[]float32{-2, -3, -3.5, -5}, []int32{1, 2, 0, 0, 0}},
	} {
		sampler := New(Settings{RepetitionPenalty: 2, Prompt: []int32{0}, TopP: 1}, 1, 0, &Scratch{})
		var drawn []int32
		for range c.want {
			token, err := sampler.Draw(c.logits)
			require.NoError(t, err)
			drawn = append(drawn, token.ID)
		}
		assert.Equal(t, c.want, drawn, name)
	}
}
