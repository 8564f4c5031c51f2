package rating_test

import (
	"math"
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

func TestABVerdict(t *testing.T) {
	t.Parallel()
	assert.Equal(t, rating.Undecided, rating.ABVerdict(60, 40))
	assert.Equal(t, rating.Undecided, rating.ABVerdict(1e6, 1e6))
	assert.Equal(t, rating.ABetter, rating.ABVerdict(70, 30))
	assert.Equal(t, rating.BBetter, rating.ABVerdict(440, 560))
}
