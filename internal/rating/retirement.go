package rating

import "slices"

const (
	// RetireAt is the evidence at which a model is retired. One that is not under the bar reaches it with a
	// chance of at most 1% between two restarts, however often it is checked.
	RetireAt = 100.0
	// RestartEvery is the number of battles after which the evidence starts afresh, so that a long good
	// record does not shelter a model that the bar has since passed. Battles over a voter's cap count toward it.
	RestartEvery = 5000

	barQuantile = 0.3
	barMargin   = 10.0
	// Evidence is cut off here, because JSON cannot hold infinity.
	mostEvidence = 1e300
)

// stakes returns the shares of their wealth that six imaginary gamblers bet on each battle. Their mean wealth
// is the evidence: small stakes find a small gap, and large stakes find a large one quickly.
func stakes() [6]float64 { return [...]float64{0.025, 0.05, 0.1, 0.2, 0.4, 0.8} }

// Bar returns the rating under which a model is weak: the 30th percentile of the settled live ratings of one
// group, less 10 points. It reports false if there are none.
func Bar(settled []float64) (float64, bool) {
	if len(settled) == 0 {
		return 0, false
	}
	sorted := slices.Sorted(slices.Values(settled))
	rank := barQuantile * float64(len(sorted)-1)
	below := int(rank)
	low, high := sorted[below], sorted[min(below+1, len(sorted)-1)]
	return low + (rank-float64(below))*(high-low) - barMargin, true
}

// Shortfall returns how much worse a model did in one battle than a model at the bar would have. It scored 1 for
// a win, 0.5 for a tie or 0 for a loss. The bar and the opponent's rating must date from before the battle.
func Shortfall(bar, opponent, score float64) float64 { return WinChance(bar, opponent) - score }

// Weakness is the evidence that one model is under the bar. The zero value is a fresh start; store it as JSON.
type Weakness struct {
	// Battles counts the shortfalls that were added.
	Battles int `json:"battles"`
	// Wealth has an entry for each stake.
	Wealth [6]float64 `json:"wealth"`
}

// Add takes in the Shortfall of one battle. The order of the battles does not matter.
func (w *Weakness) Add(shortfall float64) {
	if w.Battles == 0 {
		w.Wealth = [6]float64{1, 1, 1, 1, 1, 1}
	}
	w.Battles++
	for k, stake := range stakes() {
		w.Wealth[k] = min(w.Wealth[k]*(1+stake*shortfall), mostEvidence)
	}
}

// Evidence returns the e-value, which starts at 1.
func (w *Weakness) Evidence() float64 {
	if w.Battles == 0 {
		return 1
	}
	var sum float64
	for _, wealth := range w.Wealth {
		sum += wealth
	}
	return sum / float64(len(w.Wealth))
}
