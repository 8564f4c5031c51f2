package quant_test

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/quant/quanttest"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

// requirePeerAgrees converts a checkpoint with each scheme, lets the peer do the same from a lossless
// file, and compares each tensor's type and bytes. It returns the types that occurred.
func requirePeerAgrees(t *testing.T, peer quanttest.Peer, source model.Source, schemes ...quant.Scheme) map[quant.Type]int {
	t.Helper()
	exact, _, _ := modeltest.Convert(t, source, quant.SchemeF32)
	seen := map[quant.Type]int{}
	for _, scheme := range schemes {
		t.Run(string(scheme), func(t *testing.T) {
			ours, _, _ := modeltest.Convert(t, source, scheme)
			want := quanttest.Read(t, peer.Quantize(t, exact, string(scheme)))
			require.Equal(t, want, quanttest.Read(t, ours))
			for _, tensor := range want.Tensors {
				seen[tensor.Type]++
			}
		})
	}
	return seen
}

// harden gives every second row of each matrix one of the hard patterns.
func harden(c *tiny.Checkpoint) {
	rng := rand.New(rand.NewPCG(5, 6))
	for i := range c.Tensors {
		c.Tensors[i].Edit = func(row int, weights []float32) {
			if row%2 == 1 {
				pattern, exponent := quanttest.Pattern(rng.IntN(int(quanttest.Patterns))), 15-rng.IntN(40)
				for run := range slices.Chunk(weights, 32) {
					quanttest.Fill(run, pattern, exponent-rng.IntN(3), rng)
				}
			}
		}
	}
}

func TestPeerAgreesOnGeneratedModels(t *testing.T) {
	t.Parallel()
	peer := quanttest.FindPeer(t)
	// Narrow heads keep a model of many layers small while its rows are long.
	shape := func(layers, hidden, feedForward, kvHeads int) tiny.Shape {
		return tiny.Shape{Layers: layers, Hidden: hidden, FeedForward: feedForward, Heads: 2, KVHeads: kvHeads, HeadSize: 16}
	}
	tied := []modeltest.Oddity{modeltest.Tied}
	seen := map[quant.Type]int{}
	for name, options := range map[string]modeltest.Options{
		"llama":               {Shape: shape(12, 256, 256, 1), Shards: 3},
		"tied mistral in F16": {Architecture: modeltest.Mistral, Shape: shape(3, 256, 512, 1), DType: "F16", Oddities: tied},
		"rows of 96 in F32":   {Shape: shape(9, 96, 160, 1), DType: "F32"},
		"deep llama":          {Shape: shape(80, 256, 32, 1)},
		"deep and ungrouped":  {Shape: shape(80, 32, 32, 2)},
		"deep qwen2":          {Architecture: modeltest.Qwen2, Shape: shape(80, 32, 32, 2)},
		"deep qwen3":          {Architecture: modeltest.Qwen3, Shape: shape(80, 32, 32, 1)},
		"gemma3":              {Architecture: modeltest.Gemma3, Shape: shape(6, 256, 256, 1), Oddities: tied},
		"mixtral":             {Architecture: modeltest.Mixtral, Shape: shape(2, 256, 32, 1)},
		"wide mixtral":        {Architecture: modeltest.Mixtral, Shape: tiny.Shape{Layers: 1, Hidden: 256, FeedForward: 32}},
		"qwen3 moe":           {Architecture: modeltest.Qwen3MoE, Experts: 3, Shape: shape(4, 32, 256, 1)},
		"phi3":                {Architecture: modeltest.Phi3, Shape: tiny.Shape{Layers: 3, Hidden: 256, FeedForward: 32}},
		"gpt2":                {Architecture: modeltest.GPT2, Shape: tiny.Shape{Layers: 4, Hidden: 256}},
		"llama classifier":    {Shape: shape(2, 256, 256, 1), Labels: []string{"reward"}},
		"bert":                {Architecture: modeltest.BERT, Shape: tiny.Shape{Layers: 3, Hidden: 256}},
	} {
		t.Run(name, func(t *testing.T) {
			options.Edit = harden
			for typ, n := range requirePeerAgrees(t, peer, modeltest.Write(t, options), quant.Schemes()...) {
				seen[typ] += n
			}
		})
	}
	for _, typ := range quanttest.BlockTypes() {
		require.Contains(t, seen, typ, "no model led to this type")
	}
}

// Under Q8_0 the peer gives up on such rows, where we take F16 as well.
func TestPeerAgreesOnRowsThatFillNoBlock(t *testing.T) {
	t.Parallel()
	peer := quanttest.FindPeer(t)
	source := modeltest.Write(t, modeltest.Options{Shape: tiny.Shape{Layers: 3, FeedForward: 40}, Edit: harden})
	require.Contains(t, requirePeerAgrees(t, peer, source, quant.SchemeQ6K, quant.SchemeQ4KM), quant.F16)
}

func TestPeerAgreesOnRealWeights(t *testing.T) {
	t.Parallel()
	peer := quanttest.FindPeer(t)
	for repo, telling := range map[string]quant.Type{
		"distilbert/distilgpt2":               quant.Q4_K,
		"HuggingFaceTB/SmolLM2-135M-Instruct": quant.Q5_0, // its rows of 576 take the fallbacks
	} {
		t.Run(filepath.Base(repo), func(t *testing.T) {
			seen := requirePeerAgrees(t, peer, download(t, repo), quant.Schemes()...)
			require.Contains(t, seen, telling)
			t.Log("equal tensors:", seen)
		})
	}
}

// download copies a checkpoint from the Hub, to be converted several times, or skips the test.
func download(t *testing.T, repo string) model.Dir {
	t.Helper()
	config, err := hub.ConfigFromEnv(os.Getenv)
	require.NoError(t, err)
	config.Attempts = 2
	client, err := hub.New(config)
	require.NoError(t, err)
	defer client.Close()
	checkpoint, err := client.Resolve(t.Context(), hub.Ref{Repo: repo}, "")
	if err != nil {
		t.Skipf("the Hub does not serve %s: %v", repo, err)
	}
	dir := t.TempDir()
	for _, name := range []string{"config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"} {
		from, err := checkpoint.Source.Open(t.Context(), name)
		require.NoError(t, err)
		to, err := os.Create(filepath.Join(dir, name))
		require.NoError(t, err)
		_, err = io.Copy(to, from)
		require.NoError(t, errors.Join(err, from.Close(), to.Close()))
	}
	return model.Dir(dir)
}
