package agreement

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/modeltest/realmodel"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

func TestRealDistilGPT2(t *testing.T) {
	t.Parallel()
	checkLanguageModel(t, "real-distilgpt2", realmodel.DistilGPT2)
}

func TestRealSmolLM2(t *testing.T) {
	t.Parallel()
	checkLanguageModel(t, "real-smollm2", realmodel.SmolLM2)
}

func checkLanguageModel(t *testing.T, name, repo string) {
	t.Helper()
	g, continued := readGolden(t, name), 0
	for _, c := range g.Cases {
		if len(c.Greedy) >= 20 {
			continued++
		}
	}
	require.GreaterOrEqual(t, continued, 4, "near-ties cut too many continuations short")
	g.check(t, realmodel.Fetch(t, repo), quant.SchemeF16, 0.05)
}

func TestRealSST2(t *testing.T) {
	t.Parallel()
	g, dir := readGolden(t, "real-sst-2"), realmodel.Fetch(t, realmodel.SST2)
	g.check(t, dir, quant.SchemeF16, 0.02)
	g.check(t, dir, quant.SchemeQ8, 0.15)
}

func TestRealBERT(t *testing.T) {
	t.Parallel()
	readGolden(t, "real-minilm").check(t, realmodel.Fetch(t, realmodel.MiniLM), quant.SchemeF16, 0.02)
}

// TestRealGPT2Classifier puts the golden file's head into a second shard, and leaves the tokenizer
// to vocab.json and merges.txt.
func TestRealGPT2Classifier(t *testing.T) {
	t.Parallel()
	g, base, dir := readGolden(t, "real-gpt2-classifier"), string(realmodel.Fetch(t, realmodel.GPT2)), t.TempDir()
	c := tiny.Checkpoint{
		Tensors: []tiny.Tensor{{Name: "score.weight", Shape: []int{2, 768}, Edit: func(row int, weights []float32) {
			for i := range weights {
				weights[i] = g.HeadThousandths[row*len(weights)+i] / 1000
			}
		}}},
		Files: map[string]any{"model.safetensors.index.json": map[string]any{
			"weight_map": map[string]string{"score.weight": "model.safetensors", "wte.weight": "base.safetensors"},
		}},
	}
	config, err := os.ReadFile(filepath.Join(base, "config.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(config, &c.Config))
	c.Config["architectures"] = []string{"GPT2ForSequenceClassification"}
	require.NoError(t, c.Save(dir))
	for from, to := range map[string]string{"model.safetensors": "base.safetensors", "vocab.json": "vocab.json", "merges.txt": "merges.txt"} {
		require.NoError(t, os.Symlink(filepath.Join(base, from), filepath.Join(dir, to)))
	}
	g.check(t, model.Dir(dir), quant.SchemeF16, 0.02)
}
