package rating_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/rating/ratingtest"
)

func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

func TestSimulatedIntervalsCover(t *testing.T) {
	t.Parallel()
	const models, boards = 20, 200
	for _, test := range []struct {
		battlesEach int
		tieRate     float64
	}{{200, 0}, {200, 0.3}, {2000, 0.3}} {
		t.Run(fmt.Sprintf("%+v", test), func(t *testing.T) {
			var covered float64
			for seed := range uint64(boards) {
				arena := ratingtest.NewArena(seed, models, 100)
				arena.TieRate = test.tieRate
				arena.PlayEvenly(models, models*test.battlesEach/2)
				for _, r := range fit(t, arena.Counts, rating.Options{Prior: rating.DefaultPrior}).Ratings {
					truth := arena.Strengths[r.Model] - mean(arena.Strengths) + rating.Center
					if low, high := r.Interval(); low <= truth && truth <= high {
						covered++
					}
				}
			}
			t.Logf("coverage %.1f%%", 100*covered/models/boards)
			assert.InDelta(t, 0.95, covered/models/boards, 0.02)
		})
	}
}

// newcomersError lets 10 models join 90 settled ones for 5,000 battles, and returns their mean squared error.
func newcomersError(t *testing.T, seed uint64, byGain bool) float64 {
	const settled, models, battles, refitEvery = 90, 100, 5000, 250
	arena := ratingtest.NewArena(seed, models, 50)
	arena.PlayEvenly(settled, settled*1000)
	opts := rating.Options{Prior: rating.DefaultPrior, Carry: map[rating.ID]float64{}}
	for id, strength := range arena.Strengths[:settled] {
		opts.Carry[id] = strength
	}
	var board *rating.Board
	for range battles / refitEvery {
		if byGain {
			board = fit(t, arena.Counts, opts)
		}
		// With no board every pair has the same gain.
		m := rating.NewMatchmaker(board, upTo(models))
		for range refitEvery {
			a, b, _ := m.Draw(arena.Float64, nil)
			arena.Play(a, b, 0, 0)
		}
	}
	board = fit(t, arena.Counts, opts)
	var squares []float64
	for id := settled; id < models; id++ {
		squares = append(squares, math.Pow(row(t, board, id).Value-arena.Strengths[id], 2))
	}
	return mean(squares)
}

func TestSimulatedMatchmakingRatesNewcomersSooner(t *testing.T) {
	t.Parallel()
	var even, byGain []float64
	for seed := range uint64(15) {
		even, byGain = append(even, newcomersError(t, seed, false)), append(byGain, newcomersError(t, seed, true))
	}
	t.Logf("error %.1f points by gain, %.1f evenly", math.Sqrt(mean(byGain)), math.Sqrt(mean(even)))
	assert.Less(t, math.Sqrt(mean(byGain)), 0.75*math.Sqrt(mean(even)))
}
