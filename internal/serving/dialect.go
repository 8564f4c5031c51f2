package serving

import (
	"context"

	"github.com/tiltyard/tiltyard/internal/serving/engine/wire"
)

// A dialect holds all in which one engine program's answers differ from the other's. The Client checks
// requests and shapes results, and never asks which program it talks to. How each is started is in launch.go.
type dialect interface {
	// complete returns the finished candidates in order. onText is nil unless there is just one.
	complete(ctx context.Context, body wire.CompletionRequest, onText func(string)) ([]wire.Completion, error)
	// predict answers a request for one token, with its likeliest rivals.
	predict(ctx context.Context, body wire.CompletionRequest) ([]wire.Completion, error)
	// embed returns each input's pooled state. A mean leaves out the first meanFrom tokens, which all inputs share.
	embed(ctx context.Context, inputs [][]int32, meanFrom int) ([][]float32, error)
}

// dialect asks the engine what it is, until it has once answered.
func (c *Client) dialect(ctx context.Context) (dialect, error) {
	if known := c.known.Load(); known != nil {
		return *known, nil
	}
	var props wire.Props
	if err := c.call(ctx, "/props", nil, &props); err != nil {
		return nil, err
	}
	var found dialect = builtIn{c}
	if !props.BuiltIn {
		found = newLlamaServer(c, props)
	}
	c.known.CompareAndSwap(nil, &found)
	return *c.known.Load(), nil
}

// builtIn needs no help: that engine admits by tokens, and samples and pools as Engine describes.
type builtIn struct{ client *Client }

func (b builtIn) complete(ctx context.Context, body wire.CompletionRequest, onText func(string)) ([]wire.Completion, error) {
	return b.client.postCompletion(ctx, body, onText)
}

func (b builtIn) predict(ctx context.Context, body wire.CompletionRequest) ([]wire.Completion, error) {
	return b.client.postCompletion(ctx, body, nil)
}

func (b builtIn) embed(ctx context.Context, inputs [][]int32, meanFrom int) ([][]float32, error) {
	return b.client.postEmbedding(ctx, inputs, meanFrom)
}
