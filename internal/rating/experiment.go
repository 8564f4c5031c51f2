package rating

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// FalseWinnerChance is the default bound on the chance that an experiment names a wrong winner.
	FalseWinnerChance = 0.05
	// drawPrior is the wins, and the losses, that each challenger has in advance when one is drawn. Fewer would let a
	// few unlucky battles shut a good one out for long, and more would be slow to leave the bad ones.
	drawPrior = 5
)

// Verdict is what the battles of one challenger have shown so far.
type Verdict int

// The verdicts.
const (
	Undecided Verdict = iota
	IncumbentBetter
	ChallengerBetter
)

// Experiment is the rule by which challengers, each of which meets only the incumbent, win or are dropped. An A/B test
// has one challenger.
//
// Half of FalseWinnerChance is divided among the challengers. The other half is the incumbent's, and needs no dividing,
// since it has to beat them all. Neither depends on how the challengers are drawn, or on how often the rule is asked.
type Experiment struct {
	// Challengers is how many it began with.
	Challengers       int
	FalseWinnerChance float64
}

// WinAt returns the evidence at which a challenger that is ahead has won.
func (e Experiment) WinAt() float64 { return float64(e.Challengers) / e.FalseWinnerChance }

// DropAt returns the evidence at which a challenger that is behind is beaten.
func (e Experiment) DropAt() float64 { return 1 / e.FalseWinnerChance }

// Verdict judges a challenger's record against the incumbent. Ask after every battle, and keep the first that is not Undecided.
func (e Experiment) Verdict(r Record) Verdict {
	switch evidence := ABEvidence(r.Wins, r.Losses); {
	case r.Wins > r.Losses && evidence >= e.WinAt():
		return ChallengerBetter
	case r.Wins < r.Losses && evidence >= e.DropAt():
		return IncumbentBetter
	}
	return Undecided
}

// BattlesPerVoter returns the default cap on the battles that one voter gives to each challenger. A voter's taste makes
// rare runs of luck more common, and the more challengers there are, the rarer the luck that the rule must withstand.
func (e Experiment) BattlesPerVoter() int {
	if e.Challengers == 1 {
		return BattlesPerVoter
	}
	return 3
}

// ABEvidence returns the e-value against two models being equal, from how often each beat the other. It starts
// at 1 and is always finite. Ties say nothing, and are left out.
func ABEvidence(aWins, bWins int) float64 {
	a, b := float64(aWins), float64(bWins)
	all, sum := stakes(), 0.0
	for _, stake := range all {
		up, down := math.Log1p(stake/2), math.Log1p(-stake/2)
		sum += math.Exp(a*up+b*down) + math.Exp(b*up+a*down)
	}
	return min(sum/float64(2*len(all)), mostEvidence)
}

// DrawChallenger returns the index of the challenger that plays next, each with the chance that it is the best of them
// (Thompson sampling). There must be at least one. A nil source is the global one.
func DrawChallenger(records []Record, source rand.Source) int {
	drawn, highest := 0, 0.0
	for i, r := range records {
		// Without the ties, one that always answers as the incumbent does would stay promising for ever.
		half := drawPrior + float64(r.Ties)/2
		ratio := distuv.Beta{Alpha: half + float64(r.Wins), Beta: half + float64(r.Losses), Src: source}.Rand()
		if ratio > highest {
			drawn, highest = i, ratio
		}
	}
	return drawn
}

// UnderCap returns those of the challengers to which a voter can still give a battle, or all of them if there is none.
// given says how many the voter has given to one, and a limit of 0 is none.
func UnderCap[Challenger any](challengers []Challenger, given func(Challenger) int, limit int) []Challenger {
	var open []Challenger
	for _, c := range challengers {
		if limit == 0 || given(c) < limit {
			open = append(open, c)
		}
	}
	if len(open) == 0 {
		return challengers
	}
	return open
}
