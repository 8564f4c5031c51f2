package rating

import (
	"context"
	"math"

	"github.com/tiltyard/tiltyard/internal/rating/ldl"
)

// With H the Hessian and B the sum of squared scores, Fisher's covariance is H⁻¹ and the sandwich H⁻¹BH⁻¹.
// The product would be dense. But for a tiny ε the inverse of H - iεB is H⁻¹ + iεH⁻¹BH⁻¹, exact to rounding,
// and that matrix is as sparse as H. So one complex inverse holds both, and a variance here is a complex
// number: Fisher's in the real part, the sandwich times ε in the imaginary.
const epsilon = 1e-30

// standardErrors returns the two errors of a variance, in points.
func standardErrors(variance complex128) (sandwich, fisher float64) {
	return PointsPerLogit * math.Sqrt(max(imag(variance)/epsilon, 0)), PointsPerLogit * math.Sqrt(max(real(variance), 0))
}

// standardError returns the sandwich error, or where the data are thin the larger of the two.
func standardError(variance complex128, thin bool) float64 {
	sandwich, fisher := standardErrors(variance)
	if thin {
		return max(sandwich, fisher)
	}
	return sandwich
}

// covariance holds the covariances of the unknowns that have a slot.
type covariance struct{ *ldl.Matrix[complex128] }

func (c covariance) between(a, b int32) (value complex128, known bool) {
	if a == outside || b == outside {
		return 0, false
	}
	if a == none || b == none {
		return 0, true
	}
	slot := c.Slot(a, b)
	if slot < 0 {
		return 0, false
	}
	return c.Values[slot], true
}

func (c covariance) variance(unknown int32) complex128 {
	value, _ := c.between(unknown, unknown)
	return value
}

// variances returns the covariances, and by model the variance of its distance from its group's basis.
func (p *problem) variances(ctx context.Context) (covariance, []complex128, error) {
	matrix := ldl.NewMatrix[complex128](p.pattern)
	for _, c := range p.cells {
		win, loss := chances(p.lead(c))
		squares := c.wins*loss*loss + c.losses*win*win + c.ties*(0.5-win)*(0.5-win)
		addCell(p, matrix, c, complex(c.battles()*win*loss, -epsilon*squares))
	}
	if err := matrix.Factor(ctx); err != nil {
		return covariance{}, nil, err
	}
	variances := make([]complex128, len(p.models))
	p.addBasis(matrix, variances)
	if err := matrix.Invert(ctx); err != nil {
		return covariance{}, nil, err
	}
	cov := covariance{matrix}
	for i, m := range p.models {
		variances[i] += cov.variance(m.unknown)
	}
	return cov, variances, nil
}

// addBasis sets, for each model, the variance of the mean of its basis less twice the model's
// covariance with that mean. Nothing joins two groups, so one solve serves them all.
func (p *problem) addBasis(factor *ldl.Matrix[complex128], variances []complex128) {
	withMean, bases := make([]complex128, p.unknowns), make([][]int32, len(p.groups))
	for k, g := range p.groups {
		bases[k] = p.basis(g)
		for _, i := range bases[k] {
			if u := p.models[i].unknown; u != none {
				withMean[u] = complex(1/float64(len(bases[k])), 0)
			}
		}
	}
	factor.Solve(withMean)
	for k, g := range p.groups {
		var ofMean complex128
		for _, i := range bases[k] {
			ofMean += at(withMean, p.models[i].unknown) * complex(1/float64(len(bases[k])), 0)
		}
		for _, i := range g.members {
			variances[i] = ofMean - 2*at(withMean, p.models[i].unknown)
		}
	}
}

// basis returns the models from whose mean a group's errors are measured, or none where the fixed models
// serve. One model alone is no basis: its own error would be zero.
func (p *problem) basis(g group) []int32 {
	if carried, _ := p.carried(g); len(carried) > 1 {
		return carried
	}
	if g.held {
		return nil
	}
	return g.members
}
