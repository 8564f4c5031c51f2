package engine

import (
	"slices"

	"github.com/tiltyard/tiltyard/internal/serving/engine/reply"
	"github.com/tiltyard/tiltyard/internal/serving/engine/sample"
	"github.com/tiltyard/tiltyard/internal/serving/engine/wire"
)

// candidate is the schedule.Branch that samples one reply.
type candidate struct {
	engine  *Engine
	request *wire.CompletionRequest
	sampler *sample.Sampler
	text    *reply.Text
	// pieces, when streaming, has room for a piece per token, so a slow client never holds up a step.
	pieces chan string

	tokens   int
	logProb  float64
	steps    []wire.Step
	stopType string
}

func samplingOf(req *wire.CompletionRequest) sample.Settings {
	return sample.Settings{
		RepetitionPenalty: req.RepeatPenalty, Prompt: slices.Compact(slices.Sorted(slices.Values(req.Prompt))),
		PresencePenalty: req.PresencePenalty, FrequencyPenalty: req.FrequencyPenalty,
		Temperature: req.Temperature, TopK: req.TopK, TopP: req.TopP, MinP: req.MinP,
	}
}

// Next samples a token, and returns it unless it was the last.
func (c *candidate) Next(logits []float32) ([]int32, error) {
	token, err := c.sampler.Draw(logits)
	if err != nil {
		return nil, err
	}
	c.tokens++
	c.logProb += token.LogProb
	if err := c.recordStep(token, logits); err != nil {
		return nil, err
	}

	switch {
	case c.engine.model.IsEnd(token.ID) || slices.Contains(c.request.Ends, token.ID):
		c.stopType = wire.StopEnd
	case c.text.Add(c.engine.model.Piece(token.ID)):
		c.stopType = wire.StopWord
	case c.tokens == c.request.MaxTokens:
		c.stopType = wire.StopLimit
	default:
		if c.pieces != nil {
			c.pieces <- c.text.Take()
		}
		return []int32{token.ID}, nil
	}
	return nil, nil
}

func (c *candidate) recordStep(token sample.Token, logits []float32) error {
	if c.request.TopLogProbs == 0 {
		return nil
	}
	top, err := c.engine.scratch.Top(logits, c.request.TopLogProbs)
	step := wire.Step{LogProb: wire.LogProb{ID: token.ID, Value: token.LogProb}}
	for _, likely := range top {
		step.Top = append(step.Top, wire.LogProb{ID: likely.ID, Value: likely.LogProb})
	}
	c.steps = append(c.steps, step)
	return err
}

func (c *candidate) result() wire.Completion {
	return wire.Completion{
		Content: c.text.String(), Stop: true, StopType: c.stopType, Tokens: c.tokens,
		Steps: c.steps, MeanLogProb: new(c.logProb / float64(c.tokens)),
	}
}
