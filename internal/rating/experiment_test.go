package rating_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/internal/rating"
)

func TestABEvidence(t *testing.T) {
	t.Parallel()
	for record, want := range map[[2]int]float64{
		{0, 0}: 1, {10, 0}: 3.70593, {60, 40}: 1.651206, {70, 30}: 351.890642, {560, 440}: 108.217321,
	} {
		assert.InDelta(t, want, rating.ABEvidence(record[0], record[1]), 1e-6)
		assert.InDelta(t, want, rating.ABEvidence(record[1], record[0]), 1e-6)
	}
	assert.Less(t, rating.ABEvidence(1e6, 0), math.MaxFloat64)
}

func TestAChallengerNeedsMoreEvidenceAmongManyAndIsDroppedAsSoon(t *testing.T) {
	t.Parallel()
	alone, among := rating.Experiment{Challengers: 1, FalseWinnerChance: 0.05}, rating.Experiment{Challengers: 64, FalseWinnerChance: 0.05}
	for record, want := range map[rating.Record][2]rating.Verdict{
		{Wins: 60, Losses: 40}:   {rating.Undecided, rating.Undecided},
		{Wins: 1e6, Losses: 1e6}: {rating.Undecided, rating.Undecided},
		{Wins: 70, Losses: 30}:   {rating.ChallengerBetter, rating.Undecided},
		{Wins: 75, Losses: 25}:   {rating.ChallengerBetter, rating.ChallengerBetter},
		{Wins: 440, Losses: 560}: {rating.IncumbentBetter, rating.IncumbentBetter},
	} {
		assert.Equal(t, want, [2]rating.Verdict{alone.Verdict(record), among.Verdict(record)}, "%+v", record)
	}
}

func TestAChallengerThatOnlyTiesIsSoonLeftAlone(t *testing.T) {
	t.Parallel()
	source, drawn := rand.NewPCG(1, 1), make([]int, 3)
	for range 1000 {
		drawn[rating.DrawChallenger([]rating.Record{{Ties: 500}, {Wins: 60, Losses: 40}, {Wins: 10, Losses: 30}}, source)]++
	}
	assert.Greater(t, drawn[1], 940, drawn)
}
