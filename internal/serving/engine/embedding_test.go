package engine_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/engine"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

func TestInputsTogetherGetTheStatesTheyGetAlone(t *testing.T) {
	t.Parallel()
	for _, architecture := range []modeltest.Architecture{modeltest.GPT2, modeltest.Llama, modeltest.BERT, modeltest.DistilBERT} {
		t.Run(string(architecture), func(t *testing.T) {
			t.Parallel()
			path, info, _ := modeltest.GGUF(t, modeltest.Options{Architecture: architecture, Labels: []string{"bad", "good"}})
			options := engine.Options{Model: path, Pooling: info.Pooling, Sequences: 2, Context: 300}
			client, start := enginetest.Start(t, options), tokens(1, 40)
			inputs := [][]int32{slices.Concat(start, tokens(2, 9)), start, slices.Concat(start, tokens(3, 260)), start}

			together, err := client.Embed(t.Context(), inputs)

			require.NoError(t, err)
			for i, input := range inputs {
				alone, err := enginetest.Start(t, options).Embed(t.Context(), [][]int32{input})
				require.NoError(t, err)
				require.Len(t, together[i], info.HiddenSize)
				assert.InDeltaSlice(t, alone[0], together[i], 0.02)
			}
			assert.NotEqual(t, together[0], together[1])

			_, err = client.Embed(t.Context(), [][]int32{{11}, {12}})
			require.NoError(t, err)
			_, err = client.Embed(t.Context(), [][]int32{start, tokens(1, 301)})
			assert.True(t, fault.Is(err, fault.LimitExceeded), err)
			_, err = client.Embed(t.Context(), [][]int32{start, {}})
			assert.True(t, fault.Is(err, fault.InvalidInput), err)
			_, err = client.Complete(t.Context(), seeded(start, 1, 1))
			assert.ErrorContains(t, err, "does not write text")
		})
	}
}
