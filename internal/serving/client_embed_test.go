package serving_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/engine"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

func randomTokens(seed uint64, count int) []int32 {
	random, ids := rand.New(rand.NewPCG(seed, 0)), make([]int32, count)
	for i := range ids {
		ids[i] = random.Int32N(256)
	}
	return ids
}

// relativeError is the length of the states' difference, over that of want.
func relativeError(t *testing.T, want, got []float32) float64 {
	require.Len(t, got, len(want))
	var apart, whole float64
	for i := range want {
		apart += math.Pow(float64(want[i]-got[i]), 2)
		whole += math.Pow(float64(want[i]), 2)
	}
	return math.Sqrt(apart / whole)
}

func TestEmbedMeanAveragesEachContinuationsOwnTokens(t *testing.T) {
	t.Parallel()
	path, info := modeltest.Backbone(t, modeltest.Write(t, modeltest.Options{Shape: tiny.Shape{Layers: 3}}), 2, quant.SchemeF32)
	backbone := enginetest.Start(t, engine.Options{Model: path, Pooling: info.Pooling, Sequences: 2})
	byToken := enginetest.Start(t, engine.Options{Model: path, Pooling: model.PoolLast})
	// One continuation spans steps, two begin alike, and there are more than run at once.
	prefix, long := randomTokens(1, 40), randomTokens(2, 300)
	continuations := [][]int32{long[:3], long, {7}, long[:5]}

	means, err := backbone.EmbedMean(t.Context(), prefix, continuations)
	require.NoError(t, err)
	for i, continuation := range continuations {
		var inputs [][]int32
		for end := range continuation {
			inputs = append(inputs, slices.Concat(prefix, continuation[:end+1]))
		}
		states, err := byToken.Embed(t.Context(), inputs)
		require.NoError(t, err)
		want := make([]float32, info.HiddenSize)
		for _, state := range states {
			for j, value := range state {
				want[j] += value / float32(len(states))
			}
		}
		assert.Less(t, relativeError(t, want, means[i]), 0.002, "continuation %d", i)
	}

	for _, bad := range [][]int32{nil, make([]int32, serving.MaxMeanTokens)} {
		_, err = backbone.EmbedMean(t.Context(), prefix, [][]int32{bad})
		assert.True(t, fault.Is(err, fault.InvalidInput), err)
	}
	_, err = byToken.EmbedMean(t.Context(), prefix, continuations)
	assert.ErrorContains(t, err, "averages states")
}

func TestPeerLlamaServerAveragesAsTheBuiltInEngineDoes(t *testing.T) {
	t.Parallel()
	for _, architecture := range []modeltest.Architecture{modeltest.Llama, modeltest.Qwen2, modeltest.Qwen3, modeltest.GPT2} {
		checkpoint := modeltest.Write(t, modeltest.Options{Architecture: architecture, Shape: tiny.Shape{Layers: 3}})
		path, info := modeltest.Backbone(t, checkpoint, 2, "")
		spec := serving.Spec{Model: info, ContextTokens: 1024, Sequences: 4}
		url, _ := enginetest.ServeLlamaServer(t, "llama-server", path, spec.LlamaServerFlags(1)...)
		peer, ours := enginetest.Connect(t, url), enginetest.Start(t, engine.Options{Model: path, Pooling: info.Pooling})
		continuations := [][]int32{randomTokens(2, 3), randomTokens(3, 320), randomTokens(4, 60), randomTokens(5, 200), randomTokens(4, 61)}
		// The last prefix has been seen before, and must not come from llama-server's cache.
		for _, prefix := range [][]int32{nil, randomTokens(1, 192), randomTokens(1, 192)} {
			want, err := ours.EmbedMean(t.Context(), prefix, continuations)
			require.NoError(t, err)
			got, err := peer.EmbedMean(t.Context(), prefix, continuations)
			require.NoError(t, err)
			for i := range want {
				assert.Less(t, relativeError(t, want[i], got[i]), 0.02, "%s, continuation %d", architecture, i)
			}
		}
	}
}
