package preference

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// folds is how many folds measure the accuracy.
const folds = 5

// Options steers Train. The zero value learns from style alone.
type Options struct {
	// Backbone is what States runs. Both are set, or neither.
	Backbone *Backbone
	States   StateFunc
	// Present is the reward in use, which is then a baseline.
	Present ScoreFunc
	// Progress is called on the caller's goroutine, after each pair or fold.
	Progress func(Progress)
}

// Stage is a part of a training.
type Stage string

// The stages, in their order.
const (
	// Reading counts the pairs whose features are known.
	Reading Stage = "reading"
	// Comparing counts the pairs that the present reward has scored.
	Comparing Stage = "comparing"
	// Fitting counts the folds, and after them the fit to all pairs.
	Fitting Stage = "fitting"
)

// Progress says how far a stage has come.
type Progress struct {
	Stage       Stage
	Done, Total int
}

func (o Options) report(stage Stage, done, total int) {
	if o.Progress != nil {
		o.Progress(Progress{stage, done, total})
	}
}

// Result is what a training found.
type Result struct {
	Report Report
	// Reward is nil unless the report's outcome is Learned.
	Reward *Reward
}

// Enough reports whether Train would learn from the pairs, and so whether a backbone is worth fetching.
func Enough(pairs []Pair) bool {
	pairs = decisive(pairs)
	return newReport(pairs, newHoldout(pairs)).enough()
}

// Train learns a reward, and measures it by cross-validation. Each fold makes every choice anew from its own
// training pairs, so the accuracy is that of the whole method on conversations and voters that it has not seen.
// The same pairs give the same result.
func Train(ctx context.Context, given []Pair, options Options) (Result, error) {
	if len(given) > MaxPairs {
		return Result{}, tooManyPairs()
	}
	if (options.Backbone == nil) != (options.States == nil) {
		return Result{}, errors.New("a backbone and its states must be given together")
	}
	pairs := decisive(given)
	l := learner{holdout: newHoldout(pairs)}
	report := newReport(pairs, l.holdout)
	report.noteEqualReplies(len(given) - len(pairs))
	if !report.enough() {
		report.Outcome = TooFewPairs
		return Result{Report: report}, nil
	}

	var err error
	l.differences, err = readDifferences(ctx, pairs, options)
	if err != nil {
		return Result{}, err
	}
	var present []float64
	if options.Present != nil {
		present, err = scoreMargins(ctx, pairs, options.Present, func(done int) { options.report(Comparing, done, len(pairs)) })
		if err != nil {
			return Result{}, fmt.Errorf("score with the present reward: %w", err)
		}
	}
	v, err := l.validate(ctx, options)
	if err != nil {
		return Result{}, err
	}

	report.Accuracy = l.holdout.accuracy(v.best)
	report.Baselines = []Baseline{{LongerReply, l.holdout.accuracy(lengthMargins(pairs))}, {StyleOnly, l.holdout.accuracy(v.style)}}
	if present != nil {
		report.Baselines = append(report.Baselines, Baseline{PresentReward, l.holdout.accuracy(present)})
	}
	flattered := present != nil && slices.ContainsFunc(pairs, func(p Pair) bool { return p.SeenByPresent })
	if flattered {
		report.noteUnseen(pairs, v.best, present)
	}
	if report.Accuracy.Low <= 0.5 {
		report.Outcome = NoGain
		return Result{Report: report}, nil
	}
	report.Outcome, report.UsesBackbone = Learned, len(v.final) > len(styleNames)
	report.noteLimits(l.holdout, options.Backbone != nil, flattered)
	return Result{report, newReward(v.final, options.Backbone, report)}, nil
}

func tooManyPairs() *fault.Error {
	return fault.New(fault.LimitExceeded, "There are more than %s pairs.", humanize.Comma(MaxPairs)).WithHint("Use the newest, or a sample.")
}

// validation holds each pair's held-out margins, and the head that all pairs give.
type validation struct {
	style, best []float64
	final       head
}

func (l learner) validate(ctx context.Context, options Options) (validation, error) {
	all := indexesTo(len(l.differences))
	v := validation{style: make([]float64, len(all)), best: make([]float64, len(all))}
	splits := append(l.holdout.splits(all, folds), split{train: all})
	for k, s := range splits {
		style, best, err := l.learn(ctx, s.train)
		if err != nil {
			return validation{}, err
		}
		for _, i := range s.test {
			v.style[i], v.best[i] = style.margin(l.differences[i]), best.margin(l.differences[i])
		}
		v.final = best
		options.report(Fitting, k+1, len(splits))
	}
	return v, nil
}

var errStateSizes = errors.New("the backbone's states differ in size")

// readDifferences keeps no state beyond its pair's difference.
func readDifferences(ctx context.Context, pairs []Pair, options Options) (differences, error) {
	all := make(differences, len(pairs))
	err := eachPrompt(ctx, pairs, func(b batch) error {
		features, err := readFeatures(ctx, options.States, b.conversation, b.replies)
		if err != nil {
			return err
		}
		for _, side := range b.sides {
			if all[side.pair] == nil {
				all[side.pair] = make([]float32, len(features[side.reply]))
			}
			if len(all[side.pair]) != len(features[side.reply]) {
				return errStateSizes
			}
			for j, value := range features[side.reply] {
				all[side.pair][j] += side.sign * value
			}
		}
		options.report(Reading, b.done, len(pairs))
		return nil
	})
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(all, func(row []float32) bool { return len(row) != len(all[0]) }) {
		return nil, errStateSizes
	}
	return all, nil
}

func scoreMargins(ctx context.Context, pairs []Pair, score ScoreFunc, progress func(done int)) ([]float64, error) {
	margins := make([]float64, len(pairs))
	err := eachPrompt(ctx, pairs, func(b batch) error {
		scores, err := score(ctx, b.conversation, b.replies)
		if err != nil {
			return err
		}
		if len(scores) != len(b.replies) {
			return fmt.Errorf("%d scores for %d replies", len(scores), len(b.replies))
		}
		for _, side := range b.sides {
			margins[side.pair] += float64(side.sign) * scores[side.reply]
		}
		progress(b.done)
		return nil
	})
	return margins, err
}

func lengthMargins(pairs []Pair) []float64 {
	length := func(reply string) int { return utf8.RuneCountInString(canonical(reply)) }
	margins := make([]float64, len(pairs))
	for i, p := range pairs {
		margins[i] = float64(length(p.Chosen) - length(p.Rejected))
	}
	return margins
}
