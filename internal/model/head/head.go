// Package head holds the last layers of a sequence classifier, which turn the hidden state that an
// engine returns into scores.
package head

import (
	"fmt"
	"math"
	"slices"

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

// Scores reads a hidden state.
func (h *Head) Scores(hidden []float32) (Scores, error) {
	values := make([]float64, len(hidden))
	for i, v := range hidden {
		values[i] = float64(v)
	}
	for _, layer := range h.Layers {
		if len(layer.Weight) != len(values)*len(layer.Bias) {
			return Scores{}, fmt.Errorf("a hidden state of %d values does not fit the classifier's head", len(hidden))
		}
		values = layer.apply(values)
	}
	if slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }) {
		return Scores{}, fault.New(fault.EngineFailed, "The classifier gave a score that is not a number.")
	}
	return Scores{Labels: h.Labels, Logits: values, MultiLabel: h.MultiLabel}, nil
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
