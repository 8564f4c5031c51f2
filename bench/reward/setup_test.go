//go:build bench

// Package reward_test measures learned rewards on real models: their accuracy, the choice of backbone, the loop, and their cost.
package reward_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest/realmodel"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/engine"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

var threads = flag.Int("threads", 2, "threads of each engine")

// personas are model-written.
var personas = []prompt.Conversation{
	{},
	{BotName: "Mira", Memory: "Mira runs a small inn by a mountain pass. She is warm and curious, loves gossip from the road, and always has soup on the stove."},
	{BotName: "Captain Holt", Memory: "Captain Holt is a retired sea captain. He is blunt and a little gloomy, distrusts machines, and compares everything to the weather."},
}

func messages(t *testing.T) []string {
	file, err := os.ReadFile("../replies/testdata/messages.txt")
	require.NoError(t, err)
	return strings.Split(strings.TrimSpace(string(file)), "\n")
}

func saying(c prompt.Conversation, sender prompt.Sender, text string) prompt.Conversation {
	c.Messages = append(slices.Clone(c.Messages), prompt.Message{Sender: sender, Text: text})
	return c
}

// backbone serves the default backbone's repo, cut after so many layers, until the test ends.
func backbone(t *testing.T, layers int, pooling model.Pooling) preference.Options {
	b := preference.DefaultBackbone()
	b.Layers = layers
	path, info := modeltest.Backbone(t, realmodel.Fetch(t, b.Repo), layers, quant.Scheme(b.Quantization))
	client := enginetest.Start(t, engine.Options{Model: path, Pooling: pooling, Threads: *threads})
	var reader preference.Engine = client
	if pooling == model.PoolLast {
		reader = lastToken{client}
	}
	return preference.Options{Backbone: &b, States: func(ctx context.Context, c prompt.Conversation, replies []string) ([][]float32, error) {
		return preference.ReadStates(ctx, reader, info.Vocabulary, c, replies)
	}}
}

// lastToken gives the state of a reply's last token in place of the mean.
type lastToken struct{ *serving.Client }

func (l lastToken) EmbedMean(ctx context.Context, prefix []int32, continuations [][]int32) ([][]float32, error) {
	var inputs [][]int32
	for _, continuation := range continuations {
		inputs = append(inputs, slices.Concat(prefix, continuation))
	}
	return l.Embed(ctx, inputs)
}

// writer is a chat model.
type writer struct {
	client *serving.Client
	info   model.Info
}

func startWriter(t *testing.T, repo string) writer {
	path, info, _ := modeltest.Convert(t, realmodel.Fetch(t, repo), quant.SchemeQ8)
	return writer{enginetest.Start(t, engine.Options{Model: path, Threads: *threads}), info}
}

// write samples replies of at most 64 tokens and one line, from a prompt of at most 1,024.
func (w writer) write(t *testing.T, c prompt.Conversation, request serving.Request) (replies []string) {
	format, _ := prompt.ChatML.Formatter()
	input, err := prompt.Build(t.Context(), prompt.NewEncoder(w.info.Vocabulary, w.client), format, c, 1024)
	require.NoError(t, err)
	request.Prompt, request.MaxTokens, request.Ends, request.Stop = input.Tokens, 64, w.info.Vocabulary.Ends, []string{"\n"}
	candidates, err := w.client.Complete(t.Context(), request)
	require.NoError(t, err)
	for _, candidate := range candidates {
		replies = append(replies, strings.TrimSpace(candidate.Text))
	}
	return replies
}

func train(t *testing.T, name string, pairs []preference.Pair, options preference.Options) preference.Report {
	result, err := preference.Train(t.Context(), pairs, options)
	require.NoError(t, err)
	r := result.Report
	line := fmt.Sprintf("%s: %s on %d pairs from %d conversations, backbone kept: %t", name, preference.Percent(r.Accuracy), r.Pairs, r.Conversations, r.UsesBackbone)
	for _, baseline := range r.Baselines {
		line += fmt.Sprintf("; %s %s", baseline.Name, preference.Percent(baseline.Accuracy))
	}
	t.Log(line)
	return r
}
