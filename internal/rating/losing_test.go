package rating_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/rating/ratingtest"
)

// seatsOfTheLast plays 487 battles among three models, and returns the share in which the last had a seat.
func seatsOfTheLast(t *testing.T, seed uint64, behind float64, welcoming bool) (share float64) {
	const battles, refitEvery = 487, 10
	arena, pool := ratingtest.NewArena(seed, 3, 0), upTo(3)
	arena.Strengths[2] -= behind
	var matchmaker *rating.Matchmaker
	var weight rating.Weight
	for n := range battles {
		if n%refitEvery == 0 {
			board := fit(t, arena.Counts, rating.Options{Prior: rating.DefaultPrior})
			matchmaker = rating.NewMatchmaker(board, pool)
			if welcoming {
				weight = func(model rating.ID) float64 { return board.Welcome(model, pool) }
			}
		}
		a, b, _ := matchmaker.Draw(arena.Float64, weight)
		arena.Play(a, b, 0, 0)
		if a == 2 || b == 2 {
			share += 1.0 / battles
		}
	}
	return share
}

func TestSimulatedAClearLoserIsDrawnLessAndAnEqualIsNot(t *testing.T) {
	t.Parallel()
	// A model that is 252 points behind wins 19%.
	var before, after, equal []float64
	for seed := range uint64(20) {
		before, after = append(before, seatsOfTheLast(t, seed, 252, false)), append(after, seatsOfTheLast(t, seed, 252, true))
		equal = append(equal, seatsOfTheLast(t, seed, 0, true))
	}
	t.Logf("of 487 battles the loser sits in %.0f, against %.0f without Welcome, and an equal in %.0f", 487*mean(after), 487*mean(before), 487*mean(equal))
	assert.Less(t, mean(after), 0.6*mean(before))
	assert.Greater(t, mean(after), 0.1, "it can still recover")
	assert.InDelta(t, 2.0/3, mean(equal), 0.02)
}
