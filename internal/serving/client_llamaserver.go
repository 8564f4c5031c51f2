package serving

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/serving/engine/wire"
)

// anyValidText is a grammar that allows all valid UTF-8. It slows sampling, so it is for a second try.
const anyValidText = `root ::= [\x01-\uD7FF\uE000-\U0010FFFF]*`

// completeOnLlamaServer asks in rounds, since llama-server takes no more candidates than it has slots.
func (c *Client) completeOnLlamaServer(ctx context.Context, body wire.CompletionRequest, onText func(string), slots int) ([]wire.Completion, error) {
	if err := c.adapt(ctx, &body); err != nil {
		return nil, err
	}
	var results []wire.Completion
	for len(results) < body.Candidates {
		round := body
		round.Candidates = min(slots, body.Candidates-len(results))
		if body.Seed != nil {
			// llama-server counts up from the seed for each candidate, and the highest means no seed.
			round.Seed = new((*body.Seed + uint32(len(results))) % (math.MaxUint32 - uint32(slots)))
		}
		more, err := c.complete(ctx, round, onText)
		if onText == nil && isInvalidText(err) {
			round.Grammar = anyValidText
			more, err = c.complete(ctx, round, nil)
		}
		if err != nil {
			return nil, err
		}
		results = append(results, more...)
	}
	return results, nil
}

// isInvalidText reports whether a sample held invalid UTF-8, for which some versions of llama-server
// fail the whole request.
func isInvalidText(err error) bool {
	failure, ok := errors.AsType[*wire.Error](err)
	return ok && strings.HasPrefix(failure.Message, "Failed to parse input")
}

// adapt sets what makes llama-server sample and stop as the built-in engine does.
func (c *Client) adapt(ctx context.Context, body *wire.CompletionRequest) error {
	body.Samplers = []string{"penalties", "temperature", "top_k", "top_p", "min_p"}
	body.RepeatPenalty = 1
	// The window covers the reply. Until the reply fills it, it also covers the prompt's end.
	body.PenaltyWindow = body.MaxTokens
	// It reports the sampled tokens' log-probabilities only beside top ones, and outside a stream it
	// drops as many of them as the stop word has tokens.
	body.TopLogProbs, body.Stream = 1, true

	body.Stop = slices.Clone(body.Stop)
	for _, id := range body.Ends {
		piece, err := c.piece(ctx, id)
		if err != nil {
			return err
		}
		if piece != "" {
			body.Stop = append(body.Stop, piece)
		}
	}
	body.Ends = nil
	// A control token is matched against the stop words only if it is preserved.
	body.PreservedTokens = body.Stop
	return nil
}

func (c *Client) piece(ctx context.Context, id int32) (string, error) {
	if known, ok := c.pieces.Load(id); ok {
		return known.(string), nil
	}
	var answer wire.Content
	if err := c.call(ctx, "/detokenize", wire.Tokens{Tokens: []int32{id}}, &answer); err != nil {
		return "", err
	}
	c.pieces.Store(id, answer.Content)
	return answer.Content, nil
}
