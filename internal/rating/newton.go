package rating

import (
	"context"
	"errors"
	"math"

	"github.com/tiltyard/tiltyard/internal/rating/ldl"
)

const (
	maxIterations = 200
	// A step under tolerance logits is the last. It leaves an error of about its square.
	tolerance = 1e-7
	// longestStep keeps a model with few battles from being thrown to where the likelihood is flat, which
	// the gains of the others would hide.
	longestStep = 4.0
	// A step that changes no prediction by safeStep logits cannot lower the likelihood, because the
	// curvature changes by a factor of at most e to that power.
	safeStep = 0.5
)

var errDiverged = errors.New("the fit did not converge")

// maximize finds the most likely strengths by Newton's method, and returns the factor of the Hessian there.
func (p *problem) maximize(ctx context.Context) (*ldl.Matrix[float64], error) {
	hessian, step := ldl.NewMatrix[float64](p.pattern), make([]float64, p.unknowns)
	for range maxIterations {
		clear(hessian.Values)
		clear(step)
		for _, c := range p.cells {
			win, loss := chances(p.lead(c))
			addCell(p, hessian, c, c.battles()*win*loss)
			p.addScore(step, c, win, loss)
		}
		if err := hessian.Factor(ctx); err != nil {
			return nil, err
		}
		hessian.Solve(step)
		if p.advance(step) < tolerance {
			return hessian, nil
		}
	}
	return nil, errDiverged
}

// addScore adds the slope of a cell's log-likelihood to a vector over the unknowns.
func (p *problem) addScore(score []float64, c cell, win, loss float64) {
	slope := (c.wins+c.ties/2)*loss - (c.losses+c.ties/2)*win
	features := p.features(c)
	// Ranging over the values would copy the array, which costs a file with voters a twentieth of its time.
	for k := range features {
		if f := &features[k]; f.unknown != none {
			score[f.unknown] += slope * f.value
		}
	}
}

// advance takes the step, halved as often as the likelihood needs, and returns its length before halving.
func (p *problem) advance(step []float64) float64 {
	var length float64
	for _, c := range p.cells {
		var change float64
		for _, f := range p.features(c) {
			change += at(step, f.unknown) * f.value
		}
		length = max(length, math.Abs(change))
	}
	if length <= safeStep {
		p.move(step, 1)
		return length
	}
	before, share := p.logLikelihood(), min(1, longestStep/length)
	p.move(step, share)
	for share*length > safeStep && p.logLikelihood() < before {
		share /= 2
		p.move(step, -share)
	}
	return length
}

func (p *problem) move(step []float64, share float64) {
	for i, m := range p.models {
		p.models[i].logit += share * at(step, m.unknown)
	}
	for k := range p.groups {
		g := &p.groups[k]
		g.seat.logit += share * at(step, g.seat.unknown)
		g.length.logit += share * at(step, g.length.unknown)
	}
}

func (p *problem) logLikelihood() float64 {
	var sum float64
	for _, c := range p.cells {
		lead := p.lead(c)
		sum -= c.battles()*math.Log1p(math.Exp(-math.Abs(lead))) +
			(c.wins+c.ties/2)*max(-lead, 0) + (c.losses+c.ties/2)*max(lead, 0)
	}
	return sum
}

// lead returns the log odds that the cell's first model wins.
func (p *problem) lead(c cell) float64 {
	t := p.termsOf(c)
	return p.models[c.a].logit - p.models[c.b].logit +
		t.seat.logit*float64(c.seat) + t.length.logit*float64(c.bucket)*t.bucketScale
}

// chances returns both chances, since one less the other would round to zero for a large lead.
func chances(lead float64) (win, loss float64) {
	odds := math.Exp(-math.Abs(lead))
	likely := 1 / (1 + odds)
	if lead < 0 {
		return odds * likely, likely
	}
	return likely, odds * likely
}

// feature is how much a cell's lead moves with an unknown.
type feature struct {
	unknown int32
	value   float64
}

func (p *problem) features(c cell) [4]feature {
	a, b := p.models[c.a].unknown, p.models[c.b].unknown
	if c.a == c.b {
		a, b = none, none
	}
	t := p.termsOf(c)
	return [4]feature{
		{a, 1}, {b, -1},
		{t.seat.unknown, float64(c.seat)}, {t.length.unknown, float64(c.bucket) * t.bucketScale},
	}
}

// addCell adds the outer product of the cell's features, times the weight, to a matrix.
func addCell[T ldl.Number](p *problem, m *ldl.Matrix[T], c cell, weight T) {
	features := p.features(c)
	a, b := features[0].unknown, features[1].unknown
	if a != none {
		m.Values[m.Slot(a, a)] += weight
	}
	if b != none {
		m.Values[m.Slot(b, b)] += weight
	}
	if a != none && b != none {
		m.Values[c.slot] -= weight
	}
	for k := 2; k < len(features); k++ {
		if f := features[k]; f.value != 0 && f.unknown != none {
			for _, other := range features[:k+1] {
				if other.unknown != none {
					m.Values[m.Slot(f.unknown, other.unknown)] += weight * number[T](f.value*other.value)
				}
			}
		}
	}
}

func number[T ldl.Number](x float64) (result T) {
	switch r := any(&result).(type) {
	case *float64:
		*r = x
	case *complex128:
		*r = complex(x, 0)
	}
	return result
}

// at reads a vector over the unknowns, in which what does not move is zero.
func at[T ldl.Number](vector []T, unknown int32) T {
	if unknown == none {
		return 0
	}
	return vector[unknown]
}
