package rating

import "math"

// DecideAt is the evidence at which an A/B test has a winner. A test between equals reaches it with a chance
// of at most 5%, however often it is checked.
const DecideAt = 20.0

// Verdict is what an A/B test has shown so far.
type Verdict int

// The verdicts. A test that is still Undecided at its cap is inconclusive.
const (
	Undecided Verdict = iota
	ABetter
	BBetter
)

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

// ABVerdict returns the verdict on a record. Ask after every vote, and keep the first that is not Undecided.
func ABVerdict(aWins, bWins int) Verdict {
	switch {
	case ABEvidence(aWins, bWins) < DecideAt:
		return Undecided
	case aWins > bWins:
		return ABetter
	default:
		return BBetter
	}
}
