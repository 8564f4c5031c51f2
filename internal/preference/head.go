package preference

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/optimize"
)

const (
	// styleRidge is the penalty on each weight of style. There are so few that it hardly matters.
	styleRidge = 1.0
	// maxStyleScale keeps that penalty on a habit that few pairs show, or show faintly. Scaled up like the others,
	// one stray pair could give it a weight that outweighs all else in a reply that shows it fully.
	maxStyleScale = 3.0
	// gradientTolerance ends a fit. It is far below the noise of any sample of pairs.
	gradientTolerance = 1e-4
	maxIterations     = 200
)

// differences holds, for each pair, the chosen reply's features less the rejected one's: those of style, then the state.
type differences [][]float32

// head is a weight for each of the first features.
type head []float32

func vector(values []float32) blas32.Vector {
	return blas32.Vector{N: len(values), Inc: 1, Data: values}
}

// margin is the log of the odds that the head gives to the chosen reply.
func (h head) margin(difference []float32) float64 {
	return float64(blas32.Dot(vector(h), vector(difference[:len(h)])))
}

// logLoss is the surprise at a preference to which a head gave this margin.
func logLoss(margin float64) float64 {
	return max(0, -margin) + math.Log1p(math.Exp(-math.Abs(margin)))
}

// fitter fits heads to some of the pairs. Nothing that it learns, not even a feature's scale, comes from the others.
type fitter struct {
	rows differences
	// spreads holds each feature's root mean square.
	spreads []float64
}

func newFitter(all differences, indexes []int) fitter {
	f := fitter{spreads: make([]float64, len(all[0]))}
	for _, i := range indexes {
		f.rows = append(f.rows, all[i])
		for j, value := range all[i] {
			f.spreads[j] += float64(value) * float64(value)
		}
	}
	for j, squares := range f.spreads {
		f.spreads[j] = math.Sqrt(squares / float64(max(1, len(indexes))))
	}
	return f
}

// fit maximizes the Bradley-Terry likelihood, starting from an earlier head or nil. The ridge is the penalty on the
// state's weights, in units of their number, and 0 leaves the state out.
func (f fitter) fit(ctx context.Context, ridge float64, start head) (head, error) {
	width := len(f.spreads)
	if ridge == 0 {
		width = len(styleNames)
	}
	o := &objective{rows: f.rows, units: make([]float64, width), penalties: make([]float64, width), head: make(head, width)}
	count, position := float64(max(1, len(f.rows))), make([]float64, width)
	for j, spread := range f.spreads[:width] {
		if spread == 0 {
			continue
		}
		// Features are scaled to one spread, so that one ridge suits them all.
		scale, penalty := 1/spread, ridge*float64(width-len(styleNames))
		if j < len(styleNames) {
			scale, penalty = min(scale, maxStyleScale), styleRidge
		}
		// The search's steps are in units in which each weight has about the same curvature.
		curvature := (scale*spread)*(scale*spread)/4 + penalty/count
		o.units[j], o.penalties[j] = scale/math.Sqrt(curvature), penalty/count/curvature
		if j < len(start) {
			position[j] = float64(start[j]) / o.units[j]
		}
	}
	problem := optimize.Problem{
		Func: o.evaluate, Grad: o.gradientAt,
		Status: func() (optimize.Status, error) { return optimize.NotTerminated, ctx.Err() },
	}
	settings := &optimize.Settings{GradientThreshold: gradientTolerance, MajorIterations: maxIterations}
	result, err := optimize.Minimize(problem, position, settings, &optimize.LBFGS{Linesearcher: &optimize.Backtracking{}})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	// Any other error with a finite result is a line search that rounding has stopped at the optimum.
	if result == nil || math.IsNaN(result.F) || math.IsInf(result.F, 0) {
		return nil, fmt.Errorf("fit the head: %w", err)
	}
	o.moveTo(result.X)
	return o.head, nil
}

// objective is the mean log loss with its penalty.
type objective struct {
	rows differences
	// units turn a position into weights.
	units, penalties []float64
	head             head
	// gradient is that of the last position that was evaluated.
	gradient, evaluated []float64
}

func (o *objective) moveTo(position []float64) {
	for j, x := range position {
		o.head[j] = float32(x * o.units[j])
	}
}

// evaluate takes the gradient along, since both cost one pass over the pairs.
func (o *objective) evaluate(position []float64) float64 {
	o.moveTo(position)
	count, loss, slopes := float64(max(1, len(o.rows))), 0.0, make([]float32, len(position))
	for _, row := range o.rows {
		margin := o.head.margin(row)
		loss += logLoss(margin) / count
		blas32.Axpy(float32(-1/(1+math.Exp(margin))), vector(row[:len(slopes)]), vector(slopes))
	}
	o.evaluated, o.gradient = append(o.evaluated[:0], position...), o.gradient[:0]
	for j, x := range position {
		loss += o.penalties[j] * x * x / 2
		o.gradient = append(o.gradient, float64(slopes[j])*o.units[j]/count+o.penalties[j]*x)
	}
	return loss
}

func (o *objective) gradientAt(gradient, position []float64) {
	if !slices.Equal(position, o.evaluated) {
		o.evaluate(position)
	}
	copy(gradient, o.gradient)
}
