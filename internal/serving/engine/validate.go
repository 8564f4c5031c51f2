package engine

import (
	"cmp"
	"math"
	"slices"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/serving/engine/schedule"
	"github.com/tiltyard/tiltyard/internal/serving/engine/wire"
)

// The limits of one request.
const (
	maxBranches  = wire.MaxCandidates
	maxStops     = 256
	maxStopBytes = 1024
	// maxLogProbs bounds the top log-probabilities of all candidates and steps together.
	maxLogProbs = 1 << 20
	maxPenalty  = 100
)

func (e *Engine) checkCompletion(req wire.CompletionRequest) error {
	switch {
	case e.scheduler == nil || e.options.Pooling != "":
		return invalid("This engine does not write text.")
	case req.Candidates < 1 || req.Candidates > maxBranches:
		return invalid("The number of candidates must be from 1 to %d.", maxBranches)
	case req.Stream && req.Candidates > 1:
		return invalid("Only a single candidate can be streamed.")
	case req.MaxTokens < 1:
		return invalid("The reply must be allowed at least one token.")
	case req.MaxTokens > e.longest-len(req.Prompt):
		return tooLarge("A prompt of %d tokens and a reply of %d do not fit the context of %d.", len(req.Prompt), req.MaxTokens, e.longest)
	case req.TopLogProbs < 0 || req.TopLogProbs > maxLogProbs/req.Candidates/req.MaxTokens:
		return invalid("A request may ask for 0 to %d log-probabilities in all.", maxLogProbs)
	case len(req.Stop) > maxStops || len(req.Ends) > maxStops:
		return invalid("There may be %d stop words and as many end tokens.", maxStops)
	case slices.ContainsFunc(req.Stop, func(stop string) bool { return stop == "" || len(stop) > maxStopBytes }):
		return invalid("A stop word must have from 1 to %d bytes.", maxStopBytes)
	}
	return cmp.Or(checkSampling(req), e.checkTokens(req.Prompt))
}

func checkSampling(req wire.CompletionRequest) error {
	switch {
	case req.Temperature < 0 || req.TopK < 0:
		return invalid("The temperature and top-k must not be negative.")
	case req.TopP <= 0 || req.TopP > 1:
		return invalid("Top-p must be above 0 and at most 1.")
	case req.MinP < 0 || req.MinP > 1:
		return invalid("Min-p must be from 0 to 1.")
	case req.RepeatPenalty < 1.0/maxPenalty || req.RepeatPenalty > maxPenalty:
		return invalid("The repetition penalty must be from 1/%d to %[1]d.", maxPenalty)
	case math.Abs(req.PresencePenalty) > maxPenalty || math.Abs(req.FrequencyPenalty) > maxPenalty:
		return invalid("The penalties must be from -%d to %[1]d.", maxPenalty)
	}
	return nil
}

func (e *Engine) checkEmbedding(req wire.EmbeddingRequest) error {
	switch {
	case e.scheduler == nil || e.options.Pooling == "":
		return invalid("This engine does not serve a classifier.")
	case req.Normalize != -1:
		return invalid("This engine does not normalize states.")
	case len(req.Content) < 1 || len(req.Content) > maxBranches:
		return invalid("The number of inputs must be from 1 to %d.", maxBranches)
	case req.MeanFrom < 0 || req.MeanFrom > 0 && e.options.Pooling != model.PoolMean:
		return invalid("Only an engine that averages states takes mean_from, which must not be negative.")
	}
	for _, input := range req.Content {
		if err := e.checkTokens(input); err != nil {
			return err
		}
		if len(input) <= req.MeanFrom || schedule.CommonPrefix(input, req.Content[0]) < req.MeanFrom {
			return invalid("All inputs must begin with the same %d tokens, and go on after them.", req.MeanFrom)
		}
	}
	return nil
}

// checkTokens refuses the sequences on which llama.cpp would end the process.
func (e *Engine) checkTokens(ids []int32) error {
	if len(ids) == 0 {
		return invalid("The input has no tokens.")
	}
	if len(ids) > e.longest {
		return tooLarge("An input of %d tokens does not fit the context of %d.", len(ids), e.longest)
	}
	size := e.model.VocabularySize()
	for _, id := range ids {
		if id < 0 || int(id) >= size {
			return invalid("Token %d is not in the vocabulary of %d.", id, size)
		}
	}
	return nil
}
