// Package head holds the last layers of a sequence classifier, which turn the hidden state that an
// engine returns into scores.
package head

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// Head is a stack of dense layers. It is safe for concurrent use.
type Head struct {
	// Labels names the outputs of the last layer.
	Labels []string
	// MultiLabel is set when the labels do not exclude one another.
	MultiLabel bool
	Layers     []Layer
}

// Layer is a dense layer.
type Layer struct {
	// Weight holds one row of inputs for each output.
	Weight []float32
	// Bias has one value for each output, zero where the model has none.
	Bias       []float32
	Activation Activation
}

// Activation is the function that a layer's outputs go through.
type Activation string

// The activations.
const (
	Identity Activation = ""
	Tanh     Activation = "tanh"
	ReLU     Activation = "relu"
)

// Logits returns one value for each label.
func (h *Head) Logits(hidden []float32) ([]float64, error) {
	values := make([]float64, len(hidden))
	for i, v := range hidden {
		values[i] = float64(v)
	}
	for _, layer := range h.Layers {
		if len(layer.Weight) != len(values)*len(layer.Bias) {
			return nil, fmt.Errorf("a hidden state of %d values does not fit the classifier's head", len(hidden))
		}
		values = layer.apply(values)
	}
	if slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }) {
		return nil, fault.New(fault.EngineFailed, "The classifier gave a score that is not a number.")
	}
	return values, nil
}

// Reward returns the only logit, or else the log-probability of the last label.
func (h *Head) Reward(hidden []float32) (float64, error) {
	logits, err := h.Logits(hidden)
	if err != nil {
		return 0, err
	}
	if len(logits) == 1 {
		return logits[0], nil
	}
	return h.logProbability(logits, len(logits)-1), nil
}

// Probability returns the probability of a label.
func (h *Head) Probability(hidden []float32, label string) (float64, error) {
	index, err := LabelIndex(h.Labels, label)
	if err != nil {
		return 0, err
	}
	logits, err := h.Logits(hidden)
	if err != nil {
		return 0, err
	}
	return math.Exp(h.logProbability(logits, index)), nil
}

// LabelIndex finds a label, in any case if none is spelled exactly so.
func LabelIndex(labels []string, label string) (int, error) {
	index := slices.Index(labels, label)
	if index < 0 {
		index = slices.IndexFunc(labels, func(l string) bool { return strings.EqualFold(l, label) })
	}
	if index < 0 {
		return 0, fault.New(fault.InvalidInput, "The classifier has no label %q.", label).
			WithHint("Its labels are %.400s.", strings.Join(labels, ", "))
	}
	return index, nil
}

// logProbability sets a label against the others, or against zero where it stands alone, which is the sigmoid.
func (h *Head) logProbability(logits []float64, index int) float64 {
	if h.MultiLabel || len(logits) == 1 {
		logits, index = []float64{logits[index], 0}, 0
	}
	top, sum := slices.Max(logits), 0.0
	for _, logit := range logits {
		sum += math.Exp(logit - top)
	}
	return logits[index] - top - math.Log(sum)
}

func (l Layer) apply(in []float64) []float64 {
	out := make([]float64, len(l.Bias))
	for i, bias := range l.Bias {
		sum := float64(bias)
		for j, weight := range l.Weight[i*len(in):][:len(in)] {
			sum += float64(weight) * in[j]
		}
		switch l.Activation {
		case Tanh:
			sum = math.Tanh(sum)
		case ReLU:
			sum = max(sum, 0)
		}
		out[i] = sum
	}
	return out
}
