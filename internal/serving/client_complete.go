package serving

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tmaxmax/go-sse"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/serving/engine/wire"
)

// Complete samples the request's candidates from one pass over its prompt. A zero Candidates means
// one, and a zero TopP is off.
func (c *Client) Complete(ctx context.Context, req Request) ([]Candidate, error) {
	if req.Candidates < 0 || req.Candidates > wire.MaxCandidates {
		return nil, fault.New(fault.InvalidInput, "The number of candidates must be from 1 to %d.", wire.MaxCandidates)
	}
	engine, err := c.dialect(ctx)
	if err != nil {
		return nil, err
	}
	body := wire.CompletionRequest{
		Prompt: req.Prompt, Candidates: cmp.Or(req.Candidates, 1), MaxTokens: req.MaxTokens,
		Temperature: req.Temperature, TopK: req.TopK, TopP: cmp.Or(req.TopP, 1), MinP: req.MinP,
		PresencePenalty: req.PresencePenalty, FrequencyPenalty: req.FrequencyPenalty, RepeatPenalty: cmp.Or(req.RepetitionPenalty, 1),
		Stop: req.Stop, Ends: req.Ends, Seed: req.Seed,
	}
	if body.Candidates > 1 {
		req.OnText = nil
	}
	body.Stream = req.OnText != nil

	results, err := engine.complete(ctx, body, req.OnText)
	if err != nil {
		return nil, err
	}
	candidates := make([]Candidate, len(results))
	for i, result := range results {
		candidates[i] = Candidate{
			Text: result.Content, Tokens: result.Tokens, MeanLogProb: meanLogProb(result),
			Truncated: result.StopType == wire.StopLimit, Reused: result.Timings.Reused,
		}
	}
	return candidates, nil
}

// NextTokens returns the count likeliest tokens after the prompt, the likeliest first.
func (c *Client) NextTokens(ctx context.Context, prompt []int32, count int) ([]TokenLogProb, error) {
	body := wire.CompletionRequest{Prompt: prompt, Candidates: 1, MaxTokens: 1, TopP: 1, TopLogProbs: count}
	engine, err := c.dialect(ctx)
	if err != nil {
		return nil, err
	}
	results, err := engine.predict(ctx, body)
	if err != nil {
		return nil, err
	}
	if len(results[0].Steps) == 0 {
		return nil, garbled(errors.New("the answer has no log-probabilities"))
	}
	var top []TokenLogProb
	for _, token := range results[0].Steps[0].Top {
		top = append(top, TokenLogProb{ID: token.ID, LogProb: token.Value})
	}
	return top, nil
}

// postCompletion makes one request and returns its candidates in order. A stream that fails leaves what has come.
func (c *Client) postCompletion(ctx context.Context, body wire.CompletionRequest, onText func(string)) ([]wire.Completion, error) {
	results := make([]wire.Completion, body.Candidates)
	var err error
	switch {
	case body.Stream:
		err = c.send(ctx, "/completion", body, func(r io.Reader) error { return readStream(ctx, r, results, onText) })
	case body.Candidates == 1:
		err = c.call(ctx, "/completion", body, &results[0])
	default:
		results = nil
		err = c.call(ctx, "/completion", body, &results)
	}
	if err != nil {
		return results, err
	}
	if len(results) != body.Candidates || slices.ContainsFunc(results, func(r wire.Completion) bool { return !r.Stop }) {
		return nil, garbled(fmt.Errorf("the answer does not hold %d finished candidates", body.Candidates))
	}
	slices.SortStableFunc(results, func(a, b wire.Completion) int { return cmp.Compare(a.Index, b.Index) })
	return results, nil
}

// readStream gathers server-sent events into the candidates that they name.
func readStream(ctx context.Context, r io.Reader, results []wire.Completion, onText func(string)) error {
	unfinished := len(results)
	for message, err := range sse.Read(r, &sse.ReadConfig{MaxEventSize: maxResponseBytes}) {
		if err != nil {
			return broken(ctx, err)
		}
		var event wire.Completion
		if err := json.Unmarshal([]byte(message.Data), &event); err != nil {
			return cmp.Or(ctx.Err(), garbled(err))
		}
		if event.Error != nil {
			return asFault(event.Error, time.Second)
		}
		if event.Index < 0 || event.Index >= len(results) {
			return garbled(fmt.Errorf("an event names candidate %d", event.Index))
		}
		if onText != nil && event.Content != "" {
			onText(event.Content)
		}
		if event.Stop {
			unfinished--
		}
		before := results[event.Index]
		event.Content, event.Steps = before.Content+event.Content, append(before.Steps, event.Steps...)
		results[event.Index] = event
		if unfinished == 0 {
			return nil
		}
	}
	return broken(ctx, io.ErrUnexpectedEOF)
}

func meanLogProb(result wire.Completion) float64 {
	if result.MeanLogProb != nil {
		return *result.MeanLogProb
	}
	sum := 0.0
	for _, step := range result.Steps {
		sum += step.Value
	}
	return sum / float64(max(len(result.Steps), 1))
}
