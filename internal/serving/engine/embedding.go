package engine

import (
	"math"
	"net/http"
	"slices"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/serving/engine/sample"
	"github.com/tiltyard/tiltyard/internal/serving/engine/schedule"
	"github.com/tiltyard/tiltyard/internal/serving/engine/wire"
)

// input is the schedule.Branch that feeds the rest of a classifier's input and keeps its state.
type input struct {
	rest  []int32
	state []float32
}

// Next returns the input's tokens at first, and then takes their state.
func (in *input) Next(state []float32) ([]int32, error) {
	if state == nil {
		return in.rest, nil
	}
	if slices.ContainsFunc(state, func(x float32) bool { return math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) }) {
		return nil, sample.ErrNotFinite
	}
	in.state = slices.Clone(state)
	return nil, nil
}

func (e *Engine) embed(w http.ResponseWriter, r *http.Request) error {
	req := wire.EmbeddingRequest{Normalize: -1}
	if err := readBody(w, r, &req); err != nil {
		return err
	}
	if err := e.checkEmbedding(req); err != nil {
		return err
	}

	var job schedule.Job
	switch e.options.Pooling {
	case model.PoolLast:
		job.Prefix = sharedStart(req.Content)
	case model.PoolMean:
		job.Prefix, job.MeanOutput = req.Content[0][:req.MeanFrom], true
	}
	inputs := make([]input, len(req.Content))
	for i, tokens := range req.Content {
		inputs[i].rest = tokens[len(job.Prefix):]
		job.Branches = append(job.Branches, &inputs[i])
		job.BranchCells = max(job.BranchCells, len(inputs[i].rest))
	}
	if _, err := e.scheduler.Do(r.Context(), job); err != nil {
		return err
	}

	results := make([]wire.Embedding, len(inputs))
	for i, in := range inputs {
		results[i] = wire.Embedding{Index: i, Rows: [][]float32{in.state}}
	}
	return respond(w, results)
}

// sharedStart returns the tokens with which all inputs begin, leaving each at least its last.
func sharedStart(inputs [][]int32) []int32 {
	start := inputs[0]
	for _, tokens := range inputs {
		start = start[:schedule.CommonPrefix(start, tokens[:len(tokens)-1])]
	}
	return start
}
