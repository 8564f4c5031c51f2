package serving

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/serving/engine/wire"
)

// anyValidText is a grammar that allows all valid UTF-8. It slows sampling, so it is for a second try.
const anyValidText = `root ::= [\x01-\uD7FF\uE000-\U0010FFFF]*`

// completeOnLlamaServer asks in rounds, since llama-server takes no more candidates than it has slots.
func (c *Client) completeOnLlamaServer(ctx context.Context, body wire.CompletionRequest, onText func(string), slots int) ([]wire.Completion, error) {
	ends, err := c.endTexts(ctx, body.Ends)
	if err != nil {
		return nil, err
	}
	adapt(&body, ends)
	var results []wire.Completion
	for len(results) < body.Candidates {
		round := body
		round.Candidates = min(slots, body.Candidates-len(results))
		if body.Seed != nil {
			// llama-server counts up from the seed for each candidate, and the highest means no seed.
			round.Seed = new((*body.Seed + uint32(len(results))) % (math.MaxUint32 - uint32(slots)))
		}
		more, err := c.completeValidText(ctx, round, onText)
		if err != nil {
			return nil, err
		}
		for _, result := range more {
			result, err = c.passLeadingStops(ctx, round, result, ends, onText)
			if err != nil {
				return nil, err
			}
			results = append(results, result)
		}
	}
	return results, nil
}

func (c *Client) completeValidText(ctx context.Context, body wire.CompletionRequest, onText func(string)) ([]wire.Completion, error) {
	results, err := c.complete(ctx, body, onText)
	if onText != nil || !isInvalidText(err) {
		return results, err
	}
	body.Grammar = anyValidText
	return c.complete(ctx, body, nil)
}

// passLeadingStops lets a candidate go on where a stop word came before any text, which llama-server cannot be told.
func (c *Client) passLeadingStops(
	ctx context.Context, body wire.CompletionRequest, result wire.Completion, ends []string, onText func(string),
) (wire.Completion, error) {
	for result.StopType == wire.StopWord && strings.TrimSpace(result.Content) == "" && !slices.Contains(ends, result.StoppingWord) {
		if result.Tokens >= body.MaxTokens {
			result.StopType = wire.StopLimit
			break
		}
		rest := body
		rest.Candidates, rest.MaxTokens, rest.Prompt = 1, body.MaxTokens-result.Tokens, slices.Clone(body.Prompt)
		for _, step := range result.Steps {
			rest.Prompt = append(rest.Prompt, step.ID)
		}
		if body.Seed != nil {
			// Candidates that began alike must not go on alike.
			rest.Seed = new(rand.New(rand.NewPCG(uint64(*body.Seed), uint64(result.Index<<16|result.Tokens))).Uint32N(math.MaxUint32))
		}
		more, err := c.completeValidText(ctx, rest, onText)
		if err != nil {
			return result, err
		}
		next := more[0]
		result.Content, result.Tokens, result.Steps = result.Content+next.Content, result.Tokens+max(next.Tokens, 1), append(result.Steps, next.Steps...)
		result.StopType, result.StoppingWord = next.StopType, next.StoppingWord
	}
	return result, nil
}

// isInvalidText reports whether a sample held invalid UTF-8, for which some versions of llama-server
// fail the whole request.
func isInvalidText(err error) bool {
	failure, ok := errors.AsType[*wire.Error](err)
	return ok && strings.HasPrefix(failure.Message, "Failed to parse input")
}

// adapt sets what makes llama-server sample and stop as the built-in engine does.
func adapt(body *wire.CompletionRequest, ends []string) {
	body.Samplers = []string{"penalties", "temperature", "top_k", "top_p", "min_p"}
	// All penalties share one window. It covers the reply, and until the reply fills it, the prompt's end.
	body.PenaltyWindow = body.MaxTokens
	if body.RepeatPenalty != 1 {
		body.PenaltyWindow += len(body.Prompt)
	}
	// It reports the sampled tokens' log-probabilities only beside top ones, and outside a stream it
	// drops as many of them as the stop word has tokens.
	body.TopLogProbs, body.Stream = 1, true

	body.Stop, body.Ends = slices.Concat(body.Stop, ends), nil
	// A control token is matched against the stop words only if it is preserved.
	body.PreservedTokens = body.Stop
}

func (c *Client) endTexts(ctx context.Context, ids []int32) ([]string, error) {
	var texts []string
	for _, id := range ids {
		piece, err := c.piece(ctx, id)
		if err != nil {
			return nil, err
		}
		if piece != "" {
			texts = append(texts, piece)
		}
	}
	return texts, nil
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
