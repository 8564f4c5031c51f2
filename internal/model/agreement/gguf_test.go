package agreement

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/gguf/gguftest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/quant/quanttest"
	"github.com/tiltyard/tiltyard/internal/model/repack"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

// rewrite passes a GGUF file through our reader and our writer.
func rewrite(t *testing.T, path string) (string, model.Info) {
	t.Helper()
	plan, err := repack.Inspect(t.Context(), model.Dir(filepath.Dir(path)), []model.File{{Name: filepath.Base(path), Size: -1}}, convert.Limits{})
	require.NoError(t, err)
	file, err := os.Create(filepath.Join(t.TempDir(), "rewritten.gguf"))
	require.NoError(t, err)
	defer file.Close()
	_, err = plan.Write(t.Context(), file, convert.Options{})
	require.NoError(t, err)
	return file.Name(), plan.Info()
}

func TestEveryLanguageModelAgreesAfterItWasAGGUFFile(t *testing.T) {
	eachCheckpoint(t, func(t *testing.T, dir model.Dir, g golden) {
		path, want, _ := modeltest.Convert(t, dir, quant.SchemeF16)
		if want.IsClassifier() {
			return
		}
		path, info := rewrite(t, path)
		assert.Empty(t, info.NeedsLlamaServer)
		assert.Equal(t, []any{want.ContextTokens, want.Vocabulary.Controls, want.Vocabulary.Ends, want.Vocabulary.Prefix},
			[]any{info.ContextTokens, info.Vocabulary.Controls, info.Vocabulary.Ends, info.Vocabulary.Prefix})
		client, compared := start(t, path, info), 0
		for _, c := range g.Cases {
			if c.Top != nil {
				assert.InDeltaSlice(t, c.LogProbs, c.logProbs(t, client), 0.02, "%q", c.Text)
				compared++
			}
		}
		require.Positive(t, compared)
	})
}

func TestMistral3IsComputedAsLlamaIs(t *testing.T) {
	path, _, _ := modeltest.GGUF(t, modeltest.Options{})
	m := gguftest.Load(t, path)
	m.Rename("mistral3")
	require.NoError(t, os.WriteFile(path, m.Bytes(), 0o600))
	path, info := rewrite(t, path)
	requireAnswers(t, start(t, path, info), info)
}

func TestPeerEveryQuantizationKeepsItsTensorsAndAnswers(t *testing.T) {
	peer := quanttest.FindPeer(t)
	floats, _, _ := modeltest.Convert(t, modeltest.Write(t, modeltest.Options{Shape: tiny.Shape{Layers: 1, Hidden: 256, FeedForward: 256, Heads: 4}}), quant.SchemeF32)
	// These need no importance matrix, and keep enough of a tiny model for it to write its words.
	for scheme := range strings.FieldsSeq("BF16 Q8_0 Q6_K Q5_K_M Q5_1 Q5_0 Q4_K_M Q4_1 Q4_0 IQ4_XS IQ4_NL Q3_K_M Q2_K") {
		t.Run(scheme, func(t *testing.T) {
			theirs := peer.Quantize(t, floats, scheme)
			ours, info := rewrite(t, theirs)
			assert.Equal(t, quanttest.Read(t, theirs), quanttest.Read(t, ours))
			requireAnswers(t, start(t, ours, info), info)
		})
	}
}
