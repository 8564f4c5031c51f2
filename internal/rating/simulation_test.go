package rating_test

import (
	"fmt"
	"math"
	"slices"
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

// retirements returns, in order, after how many battles those of the models were retired that were.
func retirements(models int, underBar, tieRate float64) (battles []int) {
	const bar, eligibleFrom = 960, 200
	arena := ratingtest.NewArena(1, 50, 50)
	arena.TieRate = tieRate
	for range models {
		var r rating.Retirement
		for battle := 1; battle <= rating.RestartEvery; battle++ {
			opponent := arena.Strengths[arena.IntN(len(arena.Strengths))]
			r.Observe(bar, opponent, arena.Score(bar-underBar, opponent))
			if battle >= eligibleFrom && r.Due() {
				battles = append(battles, battle)
				break
			}
		}
	}
	slices.Sort(battles)
	return battles
}

func TestSimulatedRetirementSparesModelsAtTheBar(t *testing.T) {
	t.Parallel()
	for _, tieRate := range []float64{0, 0.3} {
		wrongly, rightly := retirements(2000, 0, tieRate), retirements(500, 50, tieRate)
		assert.Less(t, len(wrongly), 20)
		if assert.Len(t, rightly, 500) {
			t.Logf("tie rate %v: %.2f%% retired at the bar; 50 points under it in a median of %d battles",
				tieRate, float64(len(wrongly))/20, rightly[250])
			assert.Less(t, rightly[250], 600)
		}
	}
}

func verdicts(tests int, lead float64) map[rating.Verdict]int {
	const battleCap = 2000
	arena, result := ratingtest.NewArena(1, 0, 0), map[rating.Verdict]int{}
	for range tests {
		verdict := rating.Undecided
		for wins, battles := 0, 1; battles <= battleCap && verdict == rating.Undecided; battles++ {
			wins += int(arena.Score(lead, 0))
			verdict = rating.ABVerdict(wins, battles-wins)
		}
		result[verdict]++
	}
	return result
}

func TestSimulatedABTestsRarelyPartEquals(t *testing.T) {
	t.Parallel()
	equals, unequal := verdicts(1500, 0), verdicts(200, 50)
	falseWinners := equals[rating.ABetter] + equals[rating.BBetter]
	t.Logf("%.1f%% false winners", float64(falseWinners)/15)
	assert.Less(t, falseWinners, 75)
	assert.GreaterOrEqual(t, unequal[rating.ABetter], 195)
}
