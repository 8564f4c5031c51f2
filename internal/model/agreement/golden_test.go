package agreement

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/head"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/tekken"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/engine"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

// golden is what transformers made of a checkpoint.
type golden struct {
	Cases           []goldenCase
	HeadThousandths []float32
	// Base names the checkpoint that an adapter is for.
	Base string
}

type goldenCase struct {
	Text string
	// Typed is set for a user's text, in which no control token counts.
	Typed bool
	IDs   []int32
	// Top and LogProbs are the likeliest next tokens, and Greedy is the continuation up to a near-tie.
	Top      []int32
	LogProbs []float64
	Greedy   string
	// Logits are a classifier's.
	Logits []float64
}

func readGolden(t *testing.T, name string) golden {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "golden", name+".json"))
	require.NoError(t, err)
	var g golden
	require.NoError(t, json.Unmarshal(data, &g))
	require.NotEmpty(t, g.Cases)
	return g
}

// eachCheckpoint runs a subtest on each checkpoint that transformers saved.
func eachCheckpoint(t *testing.T, test func(*testing.T, model.Dir, golden)) {
	t.Helper()
	entries, err := os.ReadDir("testdata/checkpoints")
	require.NoError(t, err)
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) {
			test(t, model.Dir(filepath.Join("testdata", "checkpoints", entry.Name())), readGolden(t, entry.Name()))
		})
	}
}

func TestSavedCheckpointsAgree(t *testing.T) {
	eachCheckpoint(t, func(t *testing.T, dir model.Dir, g golden) { g.check(t, dir, quant.SchemeF16, 0.02) })
}

func TestStreamsGiveTheSameFile(t *testing.T) {
	eachCheckpoint(t, func(t *testing.T, dir model.Dir, _ golden) {
		requireSameFile(t, inspect(t, dir), inspect(t, modeltest.InMemory(t, dir)))
	})
}

func TestVocabularyAloneGivesTheSameIDs(t *testing.T) {
	eachCheckpoint(t, func(t *testing.T, dir model.Dir, g golden) {
		plan, err := convert.Inspect(t.Context(), dir)
		require.NoError(t, err)
		file, err := os.Create(filepath.Join(t.TempDir(), "vocabulary.gguf"))
		require.NoError(t, err)
		require.NoError(t, plan.WriteVocabulary(file))
		require.NoError(t, file.Close())

		// The server keeps the Info as JSON.
		stored, err := json.Marshal(plan.Info())
		require.NoError(t, err)
		var info model.Info
		require.NoError(t, json.Unmarshal(stored, &info))
		g.checkIDs(t, enginetest.Start(t, engine.Options{Model: file.Name(), VocabOnly: true}), file.Name(), info)
	})
}

// check converts a checkpoint and compares all that the golden file holds.
func (g golden) check(t *testing.T, source model.Source, scheme quant.Scheme, tolerance float64) {
	t.Helper()
	g.checkPlan(t, inspect(t, source), scheme, tolerance)
}

func inspect(t *testing.T, source model.Source) *convert.Plan {
	t.Helper()
	plan, err := convert.Inspect(t.Context(), source)
	require.NoError(t, err)
	return plan
}

func (g golden) checkPlan(t *testing.T, plan *convert.Plan, scheme quant.Scheme, tolerance float64) {
	t.Helper()
	path, info, h := modeltest.WritePlan(t, plan, scheme)
	client := start(t, path, info)
	g.checkIDs(t, client, path, info)
	compared, worst := 0, 0.0
	for _, c := range g.Cases {
		var want, got []float64
		if c.Logits != nil {
			want, got = c.Logits, c.logits(t, client, h)
		} else if c.Top != nil {
			want, got = c.LogProbs, c.logProbs(t, client)
		}
		assert.InDeltaSlice(t, want, got, tolerance, "%q", c.Text)
		for i := range want {
			compared, worst = compared+1, max(worst, math.Abs(want[i]-got[i]))
		}
		if c.Greedy != "" {
			c.checkGreedy(t, client)
		}
	}
	require.Positive(t, compared)
	t.Logf("%s: the largest of %d differences is %.4f", scheme, compared, worst)
}

func (g golden) checkIDs(t *testing.T, tokenizer model.Tokenizer, path string, info model.Info) {
	t.Helper()
	if digest := info.Vocabulary.Tekken; digest != "" {
		file, err := os.Open(path)
		require.NoError(t, err)
		defer file.Close()
		tokenizer, err = tekken.Read(file, digest)
		require.NoError(t, err)
	}
	for _, c := range g.Cases {
		ids, err := info.Vocabulary.Encode(t.Context(), tokenizer, []model.Segment{{Text: c.Text, Template: !c.Typed}})
		require.NoError(t, err)
		assert.Equal(t, c.IDs, append([]int32{}, ids...), "%q", c.Text)
	}
}

func (c goldenCase) logits(t *testing.T, client *serving.Client, h *head.Head) []float64 {
	t.Helper()
	hidden, err := client.Embed(t.Context(), [][]int32{c.IDs})
	require.NoError(t, err)
	scores, err := h.Scores(hidden[0])
	require.NoError(t, err)
	require.Len(t, scores.Logits, len(c.Logits))
	return scores.Logits
}

func (c goldenCase) logProbs(t *testing.T, client *serving.Client) []float64 {
	t.Helper()
	next, err := client.NextTokens(t.Context(), c.IDs, 2*len(c.Top))
	require.NoError(t, err)
	byID := map[int32]float64{}
	for _, token := range next {
		byID[token.ID] = token.LogProb
	}
	logProbs := make([]float64, len(c.Top))
	for i, id := range c.Top {
		require.Contains(t, byID, id, "%q", c.Text)
		logProbs[i] = byID[id]
	}
	return logProbs
}

func (c goldenCase) checkGreedy(t *testing.T, client *serving.Client) {
	t.Helper()
	candidates, err := client.Complete(t.Context(), serving.Request{Prompt: c.IDs, Candidates: 1, MaxTokens: 20, TopP: 1})
	require.NoError(t, err)
	text := candidates[0].Text
	assert.Equal(t, c.Greedy, text[:min(len(text), len(c.Greedy))], "%q", c.Text)
}
