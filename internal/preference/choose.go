package preference

import (
	"context"
	"math"
)

// innerFolds is how many folds of the training pairs choose a head.
const innerFolds = 4

// ridges are the penalties on a state's weights that are tried, from the strongest down.
var ridges = []float64{10, 3, 1, 0.3, 0.1, 0.03, 0.01}

// learner makes heads from some of the pairs, and sees no others.
type learner struct {
	differences differences
	holdout     holdout
}

// learn returns the head on style, and the best head, which may be the same.
func (l learner) learn(ctx context.Context, indexes []int) (style, best head, err error) {
	f := newFitter(l.differences, indexes)
	style, err = f.fit(ctx, 0, nil)
	if err != nil || len(l.differences[0]) == len(style) {
		return style, style, err
	}
	ridge, err := l.chooseRidge(ctx, indexes)
	if err != nil || ridge == 0 {
		return style, style, err
	}
	best, err = f.fit(ctx, ridge, style)
	return style, best, err
}

// chooseRidge returns the ridge with the least loss in a cross-validation, or 0 if the backbone does not help. To
// help, it must lower the loss of style alone by more than a standard error, and get more pairs right.
func (l learner) chooseRidge(ctx context.Context, indexes []int) (float64, error) {
	splits := l.holdout.splits(indexes, innerFolds)
	fitters, heads := make([]fitter, len(splits)), make([]head, len(splits))
	for k, s := range splits {
		fitters[k] = newFitter(l.differences, s.train)
	}
	// try returns each pair's held-out margin. Each fit starts from the one before it.
	try := func(ridge float64) (margins []float64, loss float64, err error) {
		margins = make([]float64, len(l.differences))
		for k, s := range splits {
			heads[k], err = fitters[k].fit(ctx, ridge, heads[k])
			if err != nil {
				return nil, 0, err
			}
			for _, i := range s.test {
				margins[i] = heads[k].margin(l.differences[i])
				loss += logLoss(margins[i])
			}
		}
		return margins, loss, nil
	}

	style, _, err := try(0)
	if err != nil {
		return 0, err
	}
	chosen, best, leastLoss := 0.0, style, math.Inf(1)
	for _, ridge := range ridges {
		margins, loss, err := try(ridge)
		if err != nil {
			return 0, err
		}
		if loss >= leastLoss {
			break
		}
		chosen, best, leastLoss = ridge, margins, loss
	}
	if !l.improves(indexes, best, style) {
		return 0, nil
	}
	return chosen, nil
}

func (l learner) improves(indexes []int, margins, before []float64) bool {
	bySource, byPrompt := l.holdout.tallies(indexes, func(i int) float64 { return logLoss(before[i]) - logLoss(margins[i]) })
	gain, sourceError := bySource.Mean()
	_, promptError := byPrompt.Mean()
	moreRight := 0.0
	for _, i := range indexes {
		moreRight += credit(margins[i]) - credit(before[i])
	}
	return gain > max(sourceError, promptError) && moreRight > 0
}
