package head

import (
	"bytes"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// sample gives the logits 1 and 3 for the hidden state (2, 1).
func sample() *Head {
	return &Head{Labels: []string{"bad", "good"}, Layers: []Layer{
		{Weight: []float32{1, 0, 0, -1}, Bias: []float32{0, 0}, Activation: ReLU},
		{Weight: []float32{0.5, 9, 1, 9}, Bias: []float32{0, 1}},
	}}
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func TestScores(t *testing.T) {
	single := &Head{Labels: []string{"good"}, Layers: []Layer{{Weight: []float32{1, -5}, Bias: []float32{0}}}}
	multi := sample()
	multi.MultiLabel = true
	for name, c := range map[string]struct {
		head         *Head
		reward, good float64
	}{
		"labels that exclude each other": {sample(), math.Log(sigmoid(2)), sigmoid(2)},
		"independent labels":             {multi, math.Log(sigmoid(3)), sigmoid(3)},
		"one logit":                      {single, -3, sigmoid(-3)},
	} {
		t.Run(name, func(t *testing.T) {
			reward, err := c.head.Reward([]float32{2, 1})
			require.NoError(t, err)
			require.InDelta(t, c.reward, reward, 1e-12)
			good, err := c.head.Probability([]float32{2, 1}, "GOOD")
			require.NoError(t, err)
			require.InDelta(t, c.good, good, 1e-12)
		})
	}
}

func TestLargeLogitsStayFinite(t *testing.T) {
	reward, err := sample().Reward([]float32{1e6, 0})
	require.NoError(t, err)
	require.Zero(t, reward)
}

func TestBadInput(t *testing.T) {
	_, err := sample().Logits([]float32{1, 2, 3})
	require.ErrorContains(t, err, "3 values")
	_, err = sample().Reward([]float32{float32(math.NaN()), 0})
	require.True(t, fault.Is(err, fault.EngineFailed))
	_, err = sample().Probability([]float32{2, 1}, "toxic")
	require.ErrorContains(t, err, "bad, good")
}

func TestSaveAndLoad(t *testing.T) {
	var file bytes.Buffer
	require.NoError(t, sample().Save(&file))
	loaded, err := Load(bytes.NewReader(file.Bytes()))
	require.NoError(t, err)
	require.Equal(t, sample(), loaded)
	for size := range file.Len() {
		_, err := Load(bytes.NewReader(file.Bytes()[:size]))
		require.True(t, fault.Is(err, fault.ArtifactCorrupt), "cut to %d bytes", size)
	}
}
