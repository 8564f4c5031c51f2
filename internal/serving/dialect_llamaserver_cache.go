package serving

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/retry"
	"github.com/tiltyard/tiltyard/internal/serving/engine/wire"
)

// llama-server admits by slots. When its cache fills, it fails every request in flight. So the client
// admits by tokens, and repeats what has failed all the same: other servers may share the engine, and
// a slot that waits for its request's prompt keeps the cells of its last one.

// cancelLag is how long llama-server may go on with a request whose client has left. It looks once a second.
const cancelLag = 1500 * time.Millisecond

var afterOverflow = retry.Policy{
	Attempts: 6, FirstDelay: 30 * time.Millisecond, MaxDelay: time.Second, Jitter: 0.8, MaxWait: 2 * time.Second, Transient: isOverflow,
}

// isOverflow also knows the second way in which a full cache shows. llama-server first tries smaller steps, and
// with several candidates that can end in a batch that it refuses, which fails all requests too.
func isOverflow(err error) bool {
	failure, ok := errors.AsType[*wire.Error](err)
	return ok && (strings.Contains(failure.Message, wire.CacheFull) || strings.Contains(failure.Message, "Invalid input batch"))
}

// admitted runs call once the cache has room for so many tokens, and again if the cache overflows.
func (l *llamaServer) admitted(ctx context.Context, tokens int, call func() error) error {
	retrier, gate := afterOverflow.Start(), &l.client.admission
	for {
		ticket, err := gate.enter(ctx, tokens)
		if err != nil {
			return err
		}
		err = call()
		if err != nil && ctx.Err() != nil {
			time.AfterFunc(cancelLag, func() { gate.leave(ticket, false) }) // It cannot panic.
			return err
		}
		gate.leave(ticket, isOverflow(err))
		if !isOverflow(err) {
			return err
		}
		// The fault's own wait is for callers. Here the smaller budget does most of the waiting.
		if retrier.Wait(ctx, fault.New(fault.Overloaded, "The cache is full.").WithCause(fault.As(err).Cause)) != nil {
			return err
		}
	}
}

// send makes one request. The candidates share the prompt's cells. If an overflow cuts off a reply that
// onText has seen part of, it goes on from there.
func (l *llamaServer) send(ctx context.Context, body wire.CompletionRequest, onText func(string)) (results []wire.Completion, err error) {
	var begun wire.Completion
	err = l.admitted(ctx, len(body.Prompt)+body.Candidates*body.MaxTokens, func() error {
		rest, err := l.after(ctx, body, begun.Content)
		if err != nil {
			return err
		}
		results, err = l.client.postCompletion(ctx, rest, onText)
		if onText != nil && len(results) == 1 {
			begun.Tokens = body.MaxTokens - rest.MaxTokens
			begun = continued(begun, results[0])
			results[0] = begun
		}
		return err
	})
	return results, err
}

// after returns the request that continues a text. A stream does not name every token, so the text is tokenized again.
func (l *llamaServer) after(ctx context.Context, body wire.CompletionRequest, text string) (wire.CompletionRequest, error) {
	if text == "" {
		return body, nil
	}
	said, err := l.client.Tokenize(ctx, text)
	body.Prompt, body.MaxTokens = slices.Concat(body.Prompt, said), max(1, body.MaxTokens-len(said))
	return body, err
}

// continued joins a candidate's start with its next part.
func continued(start, next wire.Completion) wire.Completion {
	next.Index, next.Content, next.Steps = start.Index, start.Content+next.Content, slices.Concat(start.Steps, next.Steps)
	next.Tokens += start.Tokens
	return next
}

// candidatesAtOnce is how many fit in the slots, and in the cache beside their prompt.
func (l *llamaServer) candidatesAtOnce(body wire.CompletionRequest) int {
	room := l.client.admission.cacheTokens() - len(body.Prompt)
	return max(1, min(l.slots, room/max(1, body.MaxTokens)))
}

// embedWhole sends as many inputs together as fit in the cache. They share no cells.
func (l *llamaServer) embedWhole(ctx context.Context, inputs [][]int32) (states [][]float32, err error) {
	for cache := l.client.admission.cacheTokens(); len(inputs) > 0; {
		count, tokens := 1, len(inputs[0])
		for count < len(inputs) && tokens+len(inputs[count]) <= cache {
			tokens += len(inputs[count])
			count++
		}
		err := l.admitted(ctx, tokens, func() error {
			more, err := l.client.postEmbedding(ctx, inputs[:count], 0)
			states = append(states, more...)
			return err
		})
		if err != nil {
			return nil, err
		}
		inputs = inputs[count:]
	}
	return states, nil
}
