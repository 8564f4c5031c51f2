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

func TestAMixtureNeedsRoomForAllItsExpertsAndWorkForTheActiveOnes(t *testing.T) {
	t.Parallel()
	// Mixtral 8x7B.
	info := model.Info{Layers: 32, HiddenSize: 4096, Heads: 32, KVHeads: 8, HeadSize: 128, VocabularySize: 32000}
	size := Size{WeightsBytes: 28_400_000_000, ContextTokens: 8192, Sequences: 16}
	dense := Estimate(info, size, NVIDIA)
	info.Experts, info.ActiveExperts, info.ExpertSize = 8, 2, 14336
	mixture := Estimate(info, size, NVIDIA)
	assert.Equal(t, size.WeightsBytes, mixture.Weights)
	assert.InDelta(t, 200, (mixture.Work-dense.Work)>>20, 1)
}
