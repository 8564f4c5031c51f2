package serving

import (
	"context"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/serving/engine/wire"
)

// MaxMeanTokens is the longest prefix and continuation that every engine can average.
const MaxMeanTokens = 512

// Embed returns, for each input of a classifier, the final hidden state of its pooled token.
func (c *Client) Embed(ctx context.Context, inputs [][]int32) ([][]float32, error) {
	return c.embed(ctx, inputs, 0)
}

// EmbedMean returns, for each continuation of the prefix, the mean of its own tokens' final states.
func (c *Client) EmbedMean(ctx context.Context, prefix []int32, continuations [][]int32) ([][]float32, error) {
	inputs := make([][]int32, len(continuations))
	for i, continuation := range continuations {
		inputs[i] = slices.Concat(prefix, continuation)
		if len(continuation) == 0 || len(inputs[i]) > MaxMeanTokens {
			return nil, fault.New(fault.InvalidInput, "A text to average must have a token, and at most %d with its prefix.", MaxMeanTokens)
		}
	}
	return c.embed(ctx, inputs, len(prefix))
}

func (c *Client) embed(ctx context.Context, inputs [][]int32, meanFrom int) ([][]float32, error) {
	if len(inputs) == 0 {
		return nil, nil
	}
	engine, err := c.dialect(ctx)
	if err != nil {
		return nil, err
	}
	return engine.embed(ctx, inputs, meanFrom)
}

// postEmbedding makes one request and returns its states in order.
func (c *Client) postEmbedding(ctx context.Context, inputs [][]int32, meanFrom int) ([][]float32, error) {
	var answer []wire.Embedding
	if err := c.call(ctx, "/embedding", wire.EmbeddingRequest{Content: inputs, Normalize: -1, MeanFrom: meanFrom}, &answer); err != nil {
		return nil, err
	}
	if len(answer) != len(inputs) {
		return nil, garbled(fmt.Errorf("%d states for %d inputs", len(answer), len(inputs)))
	}
	states := make([][]float32, len(inputs))
	for _, one := range answer {
		if one.Index < 0 || one.Index >= len(states) || states[one.Index] != nil || len(one.Rows) != 1 {
			return nil, garbled(fmt.Errorf("input %d has %d states: is pooling on?", one.Index, len(one.Rows)))
		}
		if len(one.Rows[0]) != len(answer[0].Rows[0]) {
			return nil, garbled(fmt.Errorf("the state of input %d has another size", one.Index))
		}
		states[one.Index] = one.Rows[0]
	}
	return states, nil
}
