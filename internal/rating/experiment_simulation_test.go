package rating_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/rating/ratingtest"
)

var experimentRuns = flag.Int("experiments", 40, "the runs of each simulated experiment")

const (
	noWinner     = -2
	incumbentWon = -1
)

// A simulatedExperiment puts the rule, the draw and the cap together as the service does.
type simulatedExperiment struct {
	// leads returns how far each challenger is ahead of the incumbent.
	leads func(*ratingtest.Arena) []float64
	// crowd, if it has no voters, stands for a new voter in each battle.
	crowd crowd
	// even draws every challenger as often, and drops none. uncapped lifts the cap of a voter.
	even, uncapped bool
	maxBattles     int
}

// play returns the winner, and the battles that were played, with those over a voter's cap.
func (s simulatedExperiment) play(arena *ratingtest.Arena, leads []float64) (winner, battles int) {
	rule := rating.Experiment{Challengers: len(leads), FalseWinnerChance: rating.FalseWinnerChance}
	limit := rule.BattlesPerVoter()
	if s.uncapped || s.crowd.voters == 0 {
		limit = 0
	}
	records, given, contending := make([]rating.Record, len(leads)), make([]rating.VoterCap, len(leads)), make([]int, len(leads))
	for i := range leads {
		given[i], contending[i] = rating.VoterCap{}, i
	}
	nextVoter := s.crowd.withTastes(arena, len(leads)+1)
	var drawable []rating.Record
	for battles = 1; battles <= s.maxBattles; battles++ {
		voter, taste := nextVoter()
		open := rating.UnderCap(contending, func(i int) int { return given[i][voter] }, limit)
		drawable = drawable[:0]
		for _, i := range open {
			drawable = append(drawable, records[i])
		}
		i := open[arena.IntN(len(open))]
		if !s.even {
			i = open[rating.DrawChallenger(drawable, arena.Rand)]
		}
		admitted := given[i].Admit(voter, limit)
		if !admitted {
			continue
		}
		records[i] = records[i].With(arena.Score(leads[i]+taste[i], taste[len(leads)]))
		switch verdict := rule.Verdict(records[i]); {
		case verdict == rating.ChallengerBetter:
			return i, battles
		case verdict == rating.IncumbentBetter && !s.even:
			contending = slices.DeleteFunc(contending, func(other int) bool { return other == i })
		}
		if len(contending) == 0 {
			return incumbentWon, battles
		}
	}
	return noWinner, s.maxBattles
}

// withTastes returns a draw of new voters, each with a liking for each model.
func (c crowd) withTastes(arena *ratingtest.Arena, models int) func() (name string, taste []float64) {
	if c.voters == 0 {
		none := make([]float64, models)
		return func() (string, []float64) { return "", none }
	}
	names, tastes := make([]string, c.voters+1), make([][]float64, c.voters+1)
	for i := range names {
		names[i] = fmt.Sprint(i)
		for range models {
			tastes[i] = append(tastes[i], 100*arena.NormFloat64())
		}
	}
	return func() (string, []float64) {
		voter := 1 + arena.IntN(c.voters)
		if arena.Float64() < c.heavyShare {
			voter = 0
		}
		return names[voter], tastes[voter]
	}
}

// experimentResults counts the runs that named any winner and those that named the best challenger.
type experimentResults struct {
	named, best  int
	median, mean int
	// shortfall is how far the winners were behind the best challenger, on average.
	shortfall float64
}

func (s simulatedExperiment) repeat(runs int) (r experimentResults) {
	arena, lengths := ratingtest.NewArena(1, 0, 0), make([]int, runs)
	for run := range runs {
		leads := s.leads(arena)
		winner, battles := s.play(arena, leads)
		lengths[run], r.mean = battles, r.mean+battles
		if winner != noWinner {
			r.named++
		}
		if winner < 0 {
			continue
		}
		r.shortfall += slices.Max(leads) - leads[winner]
		if leads[winner] == slices.Max(leads) {
			r.best++
		}
	}
	slices.Sort(lengths)
	r.median, r.mean, r.shortfall = lengths[runs/2], r.mean/runs, r.shortfall/float64(max(r.named, 1))
	return r
}

// oneLeads gives 16 challengers, of which one leads by 50 points and the others are from low to high.
func oneLeads(low, high float64) func(*ratingtest.Arena) []float64 {
	return func(arena *ratingtest.Arena) []float64 {
		leads := make([]float64, 16)
		for i := range leads {
			leads[i] = low + (high-low)*arena.Float64()
		}
		leads[arena.IntN(len(leads))] = 50
		return leads
	}
}

func equals(challengers int) func(*ratingtest.Arena) []float64 {
	return func(*ratingtest.Arena) []float64 { return make([]float64, challengers) }
}

// defaultCap is that of 16 challengers on a server with the default settings.
const defaultCap = 20000

func TestSimulatedExperimentsFindTheLeaderInAThirdOfTheBattles(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]simulatedExperiment{
		"the others trail by 0 to 100":   {leads: oneLeads(-100, 0)},
		"the others equal the incumbent": {leads: oneLeads(0, 0)},
		"2000 voters with tastes":        {leads: oneLeads(-100, 0), crowd: crowd{voters: 2000}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s.maxBattles = defaultCap
			// The lengths of runs vary so widely that fewer cannot tell a third from a quarter.
			runs := max(*experimentRuns, 150)
			drawn := s.repeat(runs)
			s.even, s.maxBattles = true, 10*defaultCap
			even := s.repeat(runs)
			t.Logf("%d of %d runs found it, in a median of %d battles (mean %d), and with even drawing %d (mean %d)",
				drawn.best, runs, drawn.median, drawn.mean, even.median, even.mean)
			assert.GreaterOrEqual(t, drawn.best, runs*95/100)
			assert.LessOrEqual(t, drawn.median, even.median/3)
			assert.LessOrEqual(t, drawn.mean, even.mean/3)
		})
	}
}

func TestSimulatedExperimentsSeldomSettleForAClearlyLesserChallenger(t *testing.T) {
	t.Parallel()
	r := simulatedExperiment{leads: oneLeads(-40, 40), maxBattles: defaultCap}.repeat(*experimentRuns)
	t.Logf("%d of %d runs named the best, and the winner was %.1f points behind it on average", r.best, *experimentRuns, r.shortfall)
	assert.Less(t, r.shortfall, 10.0)
}

func TestSimulatedExperimentsRarelyNameAWinnerAmongEquals(t *testing.T) {
	t.Parallel()
	for _, c := range append([]crowd{{}}, crowds...) {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			t.Parallel()
			s := simulatedExperiment{leads: equals(16), crowd: c, maxBattles: defaultCap}
			capped := s.repeat(*experimentRuns)
			s.uncapped = true
			uncapped := s.repeat(*experimentRuns / 5)
			t.Logf("%d of %d runs named a winner, and %d of %d without the cap", capped.named, *experimentRuns, uncapped.named, *experimentRuns/5)
			assert.LessOrEqual(t, capped.named, *experimentRuns*5/100)
		})
	}
}
