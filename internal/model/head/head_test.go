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
	three := []string{"bad", "plain", "good"}
	softmax := func(logit float64) float64 { return math.Exp(logit) / (math.Exp(1) + math.Exp(2) + math.Exp(3)) }
	for name, c := range map[string]struct {
		scores                   Scores
		last, first, notTheFirst float64
	}{
		"labels that exclude each other": {Scores{three, []float64{1, 2, 3}, false}, math.Log(softmax(3)), softmax(1), math.Log(1 - softmax(1))},
		"independent labels":             {Scores{three, []float64{1, 2, 3}, true}, math.Log(sigmoid(3)), sigmoid(1), math.Log(1 - sigmoid(1))},
		"one logit":                      {Scores{three[:1], []float64{-3}, false}, -3, sigmoid(-3), 3},
	} {
		t.Run(name, func(t *testing.T) {
			reward, err := c.scores.Reward("", false)
			require.NoError(t, err)
			require.InDelta(t, c.last, reward, 1e-12)
			reward, err = c.scores.Reward("BAD", true)
			require.NoError(t, err)
			require.InDelta(t, c.notTheFirst, reward, 1e-12)
			require.InDelta(t, c.first, c.scores.Probability(0), 1e-12)
		})
	}
}

func TestLargeLogitsStayFinite(t *testing.T) {
	scores, err := sample().Scores([]float32{1e6, 0})
	require.NoError(t, err)
	for minimize, want := range map[bool]float64{false: 0, true: -500_001} {
		reward, err := scores.Reward("good", minimize)
		require.NoError(t, err)
		require.InDelta(t, want, reward, 1e-9)
	}
}

func TestBadInput(t *testing.T) {
	_, err := sample().Scores([]float32{1, 2, 3})
	require.ErrorContains(t, err, "3 values")
	_, err = sample().Scores([]float32{float32(math.NaN()), 0})
	require.True(t, fault.Is(err, fault.EngineFailed))
	scores, err := sample().Scores([]float32{2, 1})
	require.NoError(t, err)
	require.Equal(t, []float64{1, 3}, scores.Logits)
	_, err = scores.Reward("toxic", false)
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
