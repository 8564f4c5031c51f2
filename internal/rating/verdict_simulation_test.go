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

// A crowd is voters whose own liking for each model deviates by 100 points.
type crowd struct {
	voters int
	// heavyShare is the part of all votes that one more voter casts.
	heavyShare float64
}

var crowds = []crowd{{10, 0}, {100, 0}, {500, 0}, {400, 1.0 / 3}}

// judge returns the votes of new voters on a model that is so far ahead of each opponent.
func (c crowd) judge(arena *ratingtest.Arena) func(lead float64) (voter string, score float64) {
	names, taste := make([]string, c.voters+1), make([]float64, c.voters+1)
	for i := range names {
		names[i], taste[i] = fmt.Sprint(i), 100*math.Sqrt2*arena.NormFloat64()
	}
	return func(lead float64) (string, float64) {
		voter := 1 + arena.IntN(c.voters)
		if arena.Float64() < c.heavyShare {
			voter = 0
		}
		return names[voter], arena.Score(lead+taste[voter], 0)
	}
}

// abTests plays tests of up to 5,000 battles. It returns how many named each winner, and the median of their battles, capped ones included.
func (c crowd) abTests(tests int, lead float64, battlesPerVoter int) (verdicts map[rating.Verdict]int, median int) {
	arena, lengths := ratingtest.NewArena(1, 0, 0), make([]int, tests)
	verdicts = map[rating.Verdict]int{}
	for i := range tests {
		vote, given, verdict := c.judge(arena), rating.VoterCap{}, rating.Undecided
		var r rating.Record
		for ; lengths[i] < 5000 && verdict == rating.Undecided; lengths[i]++ {
			voter, score := vote(lead)
			admitted := given.Admit(voter, battlesPerVoter)
			if admitted {
				r = r.With(score)
				verdict = rating.Experiment{Challengers: 1, FalseWinnerChance: rating.FalseWinnerChance}.Verdict(r)
			}
		}
		verdicts[verdict]++
	}
	slices.Sort(lengths)
	return verdicts, lengths[tests/2]
}

// atMost is the most hits in so many tries that a true rate explains, at two standard errors.
func atMost(rate float64, tries int) int {
	return int(rate*float64(tries) + 2*math.Sqrt(rate*(1-rate)*float64(tries)))
}

func TestSimulatedABTestsRarelyPartEqualsInAnyCrowd(t *testing.T) {
	t.Parallel()
	const tests, uncappedTests = 2000, 200
	for _, c := range crowds {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			t.Parallel()
			capped, _ := c.abTests(tests, 0, rating.BattlesPerVoter)
			uncapped, _ := c.abTests(uncappedTests, 0, 0)
			falseWinners, withoutCap := tests-capped[rating.Undecided], uncappedTests-uncapped[rating.Undecided]
			t.Logf("%.1f%% false winners, and %.0f%% without the cap", 100*float64(falseWinners)/tests, 100*float64(withoutCap)/uncappedTests)
			assert.LessOrEqual(t, falseWinners, atMost(0.05, tests))
			if c.voters != 500 {
				assert.Greater(t, withoutCap, atMost(0.05, uncappedTests), "this crowd would not need the cap")
			}
		})
	}
}

func TestSimulatedABTestsFindALeadAsSoonWithTheCap(t *testing.T) {
	t.Parallel()
	const tests = 1000
	verdicts, capped := crowd{voters: 500}.abTests(tests, 50, rating.BattlesPerVoter)
	_, uncapped := crowd{voters: 500}.abTests(tests, 50, 0)
	t.Logf("a median of %d battles, and %d without the cap; %d of %d found the leader", capped, uncapped, verdicts[rating.ChallengerBetter], tests)
	assert.LessOrEqual(t, float64(capped), 1.25*float64(uncapped))
	assert.GreaterOrEqual(t, verdicts[rating.ChallengerBetter], tests*95/100)
}

// retirements returns, in order, after how many battles those of the models were retired that were.
func retirements(models int, bar, underBar float64, arena *ratingtest.Arena, newVoters func() func(lead float64) (string, float64), battlesPerVoter int) (battles []int) {
	const eligibleFrom = 200
	for range models {
		vote, given := newVoters(), rating.VoterCap{}
		var w rating.Weakness
		for n := 1; n <= rating.RestartEvery; n++ {
			opponent := arena.Strengths[arena.IntN(len(arena.Strengths))]
			voter, score := vote(bar - underBar - opponent)
			admitted := given.Admit(voter, battlesPerVoter)
			if admitted {
				w.Add(rating.Shortfall(bar, opponent, score))
			}
			if n >= eligibleFrom && w.Evidence() >= rating.RetireAt {
				battles = append(battles, n)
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
		arena := ratingtest.NewArena(1, 50, 50)
		arena.TieRate = tieRate
		independent := func() func(float64) (string, float64) {
			return func(lead float64) (string, float64) { return "", arena.Score(lead, 0) }
		}
		wrongly, rightly := retirements(2000, 960, 0, arena, independent, 0), retirements(500, 960, 50, arena, independent, 0)
		assert.Less(t, len(wrongly), 20)
		if assert.Len(t, rightly, 500) {
			t.Logf("tie rate %v: %.2f%% retired at the bar; 50 points under it in a median of %d battles", tieRate, float64(len(wrongly))/20, rightly[250])
			assert.Less(t, rightly[250], 600)
		}
	}
}

func TestSimulatedRetirementSparesModelsAtTheBarInAnyCrowd(t *testing.T) {
	t.Parallel()
	// Tastes pull every chance toward a half, which would flatter a model at a bar under its opponents.
	const models, bar = 1000, rating.Center
	for _, c := range crowds {
		arena := ratingtest.NewArena(1, 50, 50)
		voters := func() func(float64) (string, float64) { return c.judge(arena) }
		wrongly, uncapped := retirements(models, bar, 0, arena, voters, rating.BattlesPerVoter), retirements(models/5, bar, 0, arena, voters, 0)
		weak := retirements(models/5, bar, 100, arena, voters, rating.BattlesPerVoter)
		t.Logf("%+v: %.1f%% retired at the bar, and %.0f%% without the cap; %.0f%% retired 100 points under it",
			c, 100*float64(len(wrongly))/models, 500*float64(len(uncapped))/models, 500*float64(len(weak))/models)
		assert.LessOrEqual(t, len(wrongly), atMost(0.01, models))
	}
}
