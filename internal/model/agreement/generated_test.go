package agreement

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/engine"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

func start(t *testing.T, path string, info model.Info) *serving.Client {
	t.Helper()
	return enginetest.Start(t, engine.Options{Model: path, Pooling: info.Pooling, Threads: 1})
}

func TestGeneratedModelsAnswer(t *testing.T) {
	odd := func(oddities ...modeltest.Oddity) modeltest.Options { return modeltest.Options{Oddities: oddities} }
	for name, options := range map[string]modeltest.Options{
		"Llama":                  {},
		"Mistral":                {Architecture: modeltest.Mistral, DType: "F16", Shape: tiny.Shape{Heads: 4, KVHeads: 2, HeadSize: 32}},
		"Qwen2":                  {Architecture: modeltest.Qwen2, DType: "F32"},
		"Qwen3":                  {Architecture: modeltest.Qwen3},
		"Gemma3":                 {Architecture: modeltest.Gemma3},
		"GPT2":                   {Architecture: modeltest.GPT2},
		"GPT2 with masked_bias":  {Architecture: modeltest.GPT2, Oddities: []modeltest.Oddity{modeltest.Buffers, modeltest.BareNames}},
		"added chat tokens":      {AddedTokens: modeltest.ChatML()},
		"a token without a row":  odd(modeltest.TokenWithoutRow),
		"rows without tokens":    odd(modeltest.RowsWithoutTokens),
		"bare names and buffers": odd(modeltest.Buffers, modeltest.BareNames),
		"add_eos_token":          odd(modeltest.AddsEOS),
		"several ends":           odd(modeltest.SeveralEnds),
		"consolidated":           odd(modeltest.Consolidated),
		"tied":                   odd(modeltest.Tied),
	} {
		t.Run(name, func(t *testing.T) {
			path, info, _ := modeltest.GGUF(t, options)
			requireAnswers(t, start(t, path, info), info)
		})
	}
}

func TestEverySchemeAnswers(t *testing.T) {
	dir := modeltest.Write(t, modeltest.Options{Shape: tiny.Shape{Hidden: 256, FeedForward: 288, Heads: 4}})
	for _, scheme := range quant.Schemes() {
		t.Run(string(scheme), func(t *testing.T) {
			path, info, _ := modeltest.Convert(t, dir, scheme)
			requireAnswers(t, start(t, path, info), info)
		})
	}
}

func requireAnswers(t *testing.T, client serving.Engine, info model.Info) {
	t.Helper()
	ids, err := info.Vocabulary.Encode(t.Context(), client, []model.Segment{{Text: "<|im_start|>Ann: ", Template: true}, {Text: "hello there"}})
	require.NoError(t, err)
	require.NotContains(t, info.Vocabulary.Ends, ids[len(ids)-1])
	seed := uint32(1)
	candidates, err := client.Complete(t.Context(), serving.Request{
		Prompt: ids, Candidates: 2, MaxTokens: 8, Temperature: 1, TopP: 1, TopK: 40, Stop: []string{"\n"}, Seed: &seed,
	})
	require.NoError(t, err)
	require.NotEqual(t, candidates[0].Text, candidates[1].Text)
	for _, candidate := range candidates {
		require.Len(t, strings.Fields(candidate.Text), 8, candidate.Text)
		require.Subset(t, strings.Fields(tiny.Words), strings.Fields(candidate.Text))
	}
}

func TestGeneratedClassifiersScore(t *testing.T) {
	for _, architecture := range []modeltest.Architecture{modeltest.GPT2, modeltest.Llama, modeltest.Qwen2, modeltest.BERT, modeltest.DistilBERT} {
		t.Run(string(architecture), func(t *testing.T) {
			path, info, head := modeltest.GGUF(t, modeltest.Options{Architecture: architecture, Labels: []string{"bad", "good"}})
			client := start(t, path, info)
			var scores []float64
			for _, text := range []string{"Good morning, friend!", "no"} {
				ids, err := info.Vocabulary.Encode(t.Context(), client, []model.Segment{{Text: text}})
				require.NoError(t, err)
				hidden, err := client.Embed(t.Context(), [][]int32{ids})
				require.NoError(t, err)
				output, err := head.Scores(hidden[0])
				require.NoError(t, err)
				score, err := output.Reward("", false)
				require.NoError(t, err)
				require.Negative(t, score)
				scores = append(scores, score)
			}
			require.NotEqual(t, scores[0], scores[1])
		})
	}
}
