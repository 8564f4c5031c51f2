package convert_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

func TestABackboneKeepsTheFirstLayersAndLeavesItsPlanAlone(t *testing.T) {
	t.Parallel()
	whole, err := convert.Inspect(t.Context(), modeltest.Write(t, modeltest.Options{Shape: tiny.Shape{Layers: 12}, Shards: 4}))
	require.NoError(t, err)
	before, size := whole.Info(), whole.OutputBytes(quant.SchemeQ8)

	cut, err := whole.Backbone(2)
	require.NoError(t, err)
	var file bytes.Buffer
	head, err := cut.Write(t.Context(), &file, convert.Options{Scheme: quant.SchemeQ8})
	require.NoError(t, err)

	assert.Nil(t, head)
	assert.EqualValues(t, cut.OutputBytes(quant.SchemeQ8), file.Len())
	for name, kept := range map[string]bool{"blk.1.": true, "output_norm.weight": true, "blk.2.": false, "blk.11.": false, "\x00output.weight": false} {
		assert.Equal(t, kept, bytes.Contains(file.Bytes(), []byte(name)), name)
	}
	assert.Equal(t, model.PoolMean, cut.Info().Pooling)
	assert.Equal(t, 2, cut.Info().Layers)
	assert.Less(t, cut.Info().Parameters, before.Parameters/3)
	assert.Less(t, cut.SourceBytes(), whole.SourceBytes(), "shards of later layers are not read")
	assert.Equal(t, before, whole.Info())
	assert.Equal(t, size, whole.OutputBytes(quant.SchemeQ8))
}

func TestWhatCannotBeABackboneIsRefused(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		options modeltest.Options
		layers  int
	}{
		"cannot have 0 layers": {modeltest.Options{}, 0},
		"Use 1 to 2":           {modeltest.Options{}, 3},
		"BertForSequenceClassification cannot be a": {modeltest.Options{Architecture: modeltest.BERT}, 1},
		"Gemma3ForCausalLM cannot be a":             {modeltest.Options{Architecture: modeltest.Gemma3}, 1},
	} {
		plan, err := convert.Inspect(t.Context(), modeltest.Write(t, c.options))
		require.NoError(t, err)
		_, err = plan.Backbone(c.layers)
		assert.ErrorContains(t, err, want)
	}
}
