package rating

import "math"

// Difference is one model's rating less another's. Its Support is that of the model with fewer voters, since
// the difference is known no better than either side.
type Difference struct {
	Estimate
	// Exact is always set for two live models, and for two that met. Where it is not, each error is an
	// upper bound: the sum of the two models' errors.
	Exact bool
}

// Difference compares two models. It reports false if either has no row, or they are in different groups.
func (b *Board) Difference(first, second ID) (Difference, bool) {
	i, j, ok := b.findPair(first, second)
	if !ok {
		return Difference{}, false
	}
	return b.difference(i, j), true
}

// findPair returns the rows of two models that can be compared.
func (b *Board) findPair(first, second ID) (i, j int, ok bool) {
	i, hasFirst := b.find(first)
	j, hasSecond := b.find(second)
	return i, j, hasFirst && hasSecond && b.Ratings[i].Group == b.Ratings[j].Group
}

func (b *Board) difference(i, j int) Difference {
	x, y := &b.Ratings[i], &b.Ratings[j]
	d, fisher := b.independentDifference(i, j)
	switch {
	case !d.Exact:
		d.StandardError = x.StandardError + y.StandardError
	case x.influence != nil && y.influence != nil:
		d.StandardError = differenceError(x, y, d.IndependentError, fisher)
	default:
		d.StandardError = d.IndependentError
	}
	d.Support = x.Support
	if y.NumVoters < x.NumVoters || y.SingleVoter() {
		d.Support = y.Support
	}
	return d
}

// independentDifference leaves out what depends on voters. With an exact difference comes its error by Fisher.
func (b *Board) independentDifference(i, j int) (d Difference, fisher float64) {
	x, y := &b.Ratings[i], &b.Ratings[j]
	d.Value = x.Value - y.Value
	u, v := b.unknown[i], b.unknown[j]
	shared, known := b.covariance.between(u, v)
	if !known {
		d.IndependentError = x.IndependentError + y.IndependentError
		return d, 0
	}
	variance := b.covariance.variance(u) + b.covariance.variance(v) - 2*shared
	d.IndependentError, d.Exact = standardError(variance, x.thin() || y.thin()), true
	_, fisher = standardErrors(variance)
	return d, fisher
}

// ChanceBetter returns the chance that the first model is truly the stronger. WinChance gives the chance
// that it wins one battle.
func (d Difference) ChanceBetter() float64 {
	if d.Value == 0 {
		return 0.5
	}
	return math.Erfc(-d.Value/d.StandardError/math.Sqrt2) / 2
}
