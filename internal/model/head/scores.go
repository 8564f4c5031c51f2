package head

import (
	"math"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// Scores is a classifier's output for one text.
type Scores struct {
	// Labels names the Logits.
	Labels []string
	Logits []float64
	// MultiLabel is set when the labels do not exclude one another.
	MultiLabel bool
}

// Reward returns the log-probability that a label applies or, with minimize, that it does not. A single
// output is a reward already, and is only negated. The empty label is the last.
func (s Scores) Reward(label string, minimize bool) (float64, error) {
	index := len(s.Labels) - 1
	if label != "" {
		var err error
		index, err = LabelIndex(s.Labels, label)
		if err != nil {
			return 0, err
		}
	}
	odds := s.logOdds(index)
	if minimize {
		odds = -odds
	}
	if len(s.Logits) == 1 {
		return odds, nil
	}
	return logSigmoid(odds), nil
}

// Probability returns that of the label with this index.
func (s Scores) Probability(index int) float64 { return math.Exp(logSigmoid(s.logOdds(index))) }

// logOdds sets a label against the others, as a softmax does, unless it stands alone.
func (s Scores) logOdds(index int) float64 {
	if s.MultiLabel || len(s.Logits) == 1 {
		return s.Logits[index]
	}
	others := slices.Concat(s.Logits[:index], s.Logits[index+1:])
	top, sum := slices.Max(others), 0.0
	for _, logit := range others {
		sum += math.Exp(logit - top)
	}
	return s.Logits[index] - top - math.Log(sum)
}

func logSigmoid(x float64) float64 { return min(x, 0) - math.Log1p(math.Exp(-math.Abs(x))) }

// LabelIndex finds a label, in any case if none is spelled exactly so.
func LabelIndex(labels []string, label string) (int, error) {
	index := slices.Index(labels, label)
	if index < 0 {
		index = slices.IndexFunc(labels, func(l string) bool { return strings.EqualFold(l, label) })
	}
	if index < 0 {
		return 0, fault.New(fault.InvalidInput, "The classifier has no label %.80q.", label).
			WithHint("Its labels are %.400s.", strings.Join(labels, ", "))
	}
	return index, nil
}
