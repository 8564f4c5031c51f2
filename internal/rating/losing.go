package rating

import "math"

const (
	// losingBelow is the expected score under which a model is drawn less.
	losingBelow = 0.45
	// leastWelcome keeps a losing model in some battles, so that its rating can recover from a bad start.
	leastWelcome = 0.1
)

// Welcome returns a model's Weight in a pool in which a weak model cannot be retired. It is 1 unless the model is clearly
// losing: even at the top of the 95% interval of each difference, it would win under 45% of its battles against
// the others. From there it falls steeply, to a tenth. The board may be nil.
func (b *Board) Welcome(model ID, pool []ID) float64 {
	var sum, rivals float64
	for _, other := range pool {
		if d, ok := b.Difference(model, other); ok && other != model {
			_, high := d.Interval()
			sum, rivals = sum+WinChance(high, 0), rivals+1
		}
	}
	if rivals == 0 {
		return 1
	}
	return max(leastWelcome, min(1, math.Pow(sum/rivals/losingBelow, 6)))
}
