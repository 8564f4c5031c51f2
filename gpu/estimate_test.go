package gpu

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/internal/model"
)

func TestEstimate(t *testing.T) {
	t.Parallel()
	// Llama 3 8B keeps 128 KiB for each token.
	info := model.Info{Layers: 32, HiddenSize: 4096, Heads: 32, KVHeads: 8, HeadSize: 128, VocabularySize: 128256, ContextTokens: 8192}
	size := Size{WeightsBytes: 4_900_000_000, ContextTokens: 8192, Sequences: 16}
	need := Estimate(info, size, NVIDIA)
	assert.Equal(t, size.WeightsBytes, need.Weights)
	assert.EqualValues(t, 1<<30, need.Cache)
	assert.InDelta(t, 1.4, float64(need.Work)/(1<<30), 0.2)
	assert.Less(t, Estimate(info, size, "").Work, need.Work)

	info.Pooling = model.PoolLast
	assert.Equal(t, need.Cache, Estimate(info, size, NVIDIA).Cache)
	info.Pooling = model.PoolFirst
	assert.Zero(t, Estimate(info, size, NVIDIA).Cache)
}
