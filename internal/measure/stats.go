package measure

import "slices"

// percentile interpolates linearly at rank q(n-1). gonum's quantiles use other ranks.
func percentile(values []float64, percent int) float64 {
	sorted := slices.Sorted(slices.Values(values))
	rank := float64(percent) / 100 * float64(len(sorted)-1)
	below := int(rank)
	above := min(below+1, len(sorted)-1)
	return sorted[below] + (rank-float64(below))*(sorted[above]-sorted[below])
}
