//go:build bench

package engine_test

import (
	"testing"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest/realmodel"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

// weights is a model to time. One without a repo has random weights, in the shape of TinyLlama 1.1B with fewer layers.
type weights struct {
	name, repo string
	scheme     quant.Scheme
}

var (
	small  = weights{"SmolLM2-135M at Q8_0", realmodel.SmolLM2, quant.SchemeQ8}
	medium = weights{"SmolLM2-360M at Q8_0", "HuggingFaceTB/SmolLM2-360M-Instruct", quant.SchemeQ8}
	// SmolLM2's rows fill no block of Q4_K.
	wide = weights{name: "4 layers of width 2048 at Q4_K_M", scheme: quant.SchemeQ4KM}
)

func (w weights) convert(t *testing.T) (path string, info model.Info) {
	path, info, _ = modeltest.Convert(t, w.checkpoint(t), w.scheme)
	return path, info
}

func (w weights) checkpoint(t *testing.T) model.Dir {
	if w.repo != "" {
		return realmodel.Fetch(t, w.repo)
	}
	shape := tiny.Shape{Layers: 4, Hidden: 2048, FeedForward: 5632, Heads: 32, KVHeads: 4, Vocabulary: 32000}
	return modeltest.Write(t, modeltest.Options{Shape: shape})
}
