package serving

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/tiltyard/tiltyard/internal/serving/engine/wire"
)

// anyValidText is a grammar that allows all valid UTF-8. It slows sampling, so it is for a second try.
const anyValidText = `root ::= [\x01-\uD7FF\uE000-\U0010FFFF]*`

// llamaServer makes llama.cpp's server behave as the built-in engine does.
type llamaServer struct {
	client *Client
	slots  int
	// pieces maps the ids of end tokens to their texts.
	pieces sync.Map
}

func newLlamaServer(client *Client, props wire.Props) *llamaServer {
	if client.admission.cacheTokens() == 0 {
		client.SetCache(cmp.Or(props.Slot.Tokens, math.MaxInt32), 1)
	}
	return &llamaServer{client: client, slots: max(props.Slots, 1)}
}

func (l *llamaServer) predict(ctx context.Context, body wire.CompletionRequest) ([]wire.Completion, error) {
	return l.send(ctx, body, nil)
}

// embed works round llama-server, which averages whole inputs only. A token's state does not depend on what
// follows it, so the prefix's part of each mean is the prefix's own mean.
func (l *llamaServer) embed(ctx context.Context, inputs [][]int32, meanFrom int) ([][]float32, error) {
	if meanFrom == 0 {
		return l.embedWhole(ctx, inputs)
	}
	means, err := l.embedWhole(ctx, append(slices.Clip(inputs), inputs[0][:meanFrom]))
	if err != nil {
		return nil, err
	}
	means, ofPrefix := means[:len(inputs)], means[len(inputs)]
	for i, mean := range means {
		for j := range min(len(mean), len(ofPrefix)) {
			mean[j] += (mean[j] - ofPrefix[j]) * float32(meanFrom) / float32(len(inputs[i])-meanFrom)
		}
	}
	return means, nil
}

// complete asks in rounds, since llama-server takes no more candidates than it has slots and room for.
func (l *llamaServer) complete(ctx context.Context, body wire.CompletionRequest, onText func(string)) ([]wire.Completion, error) {
	ends, err := l.endTexts(ctx, body.Ends)
	if err != nil {
		return nil, err
	}
	adapt(&body, ends)
	var results []wire.Completion
	for len(results) < body.Candidates {
		round := body
		round.Candidates = min(l.candidatesAtOnce(body), body.Candidates-len(results))
		if body.Seed != nil {
			// llama-server counts up from the seed for each candidate, and the highest means no seed.
			round.Seed = new((*body.Seed + uint32(len(results))) % (math.MaxUint32 - uint32(l.slots)))
		}
		more, err := l.completeValidText(ctx, round, onText)
		if err != nil {
			return nil, err
		}
		for _, result := range more {
			result, err = l.passLeadingStops(ctx, round, result, ends, onText)
			if err != nil {
				return nil, err
			}
			results = append(results, result)
		}
	}
	return results, nil
}

func (l *llamaServer) completeValidText(ctx context.Context, body wire.CompletionRequest, onText func(string)) ([]wire.Completion, error) {
	results, err := l.send(ctx, body, onText)
	if onText != nil || !isInvalidText(err) {
		return results, err
	}
	body.Grammar = anyValidText
	return l.send(ctx, body, nil)
}

// passLeadingStops lets a candidate go on where a stop word came before any text, which llama-server cannot be told.
func (l *llamaServer) passLeadingStops(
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
		more, err := l.completeValidText(ctx, rest, onText)
		if err != nil {
			return result, err
		}
		more[0].Tokens, more[0].Timings = max(more[0].Tokens, 1), result.Timings
		result = continued(result, more[0])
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

func (l *llamaServer) endTexts(ctx context.Context, ids []int32) ([]string, error) {
	var texts []string
	for _, id := range ids {
		piece, err := l.piece(ctx, id)
		if err != nil {
			return nil, err
		}
		if piece != "" {
			texts = append(texts, piece)
		}
	}
	return texts, nil
}

func (l *llamaServer) piece(ctx context.Context, id int32) (string, error) {
	if known, ok := l.pieces.Load(id); ok {
		return known.(string), nil
	}
	var answer wire.Content
	if err := l.client.call(ctx, "/detokenize", wire.Tokens{Tokens: []int32{id}}, &answer); err != nil {
		return "", err
	}
	l.pieces.Store(id, answer.Content)
	return answer.Content, nil
}
