package preference

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest/realmodel"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/engine"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

func TestPeerLlamaServerGivesTheDefaultBackbonesStates(t *testing.T) {
	t.Parallel()
	b := DefaultBackbone()
	path, info := modeltest.Backbone(t, realmodel.Fetch(t, b.Repo), b.Layers, quant.Scheme(b.Quantization))
	url, _ := enginetest.ServeLlamaServer(t, "llama-server", path, serving.Spec{Model: info, ContextTokens: 1024, Sequences: 4}.LlamaServerFlags(1)...)
	// A short reply to a long conversation is the hardest for llama-server, whose mean covers both.
	c := asking(strings.Repeat("I walked over the pass in the rain, and my boots are full of water. ", 12) + "Is there any soup left?")
	c.Memory = "You keep an inn."
	replies := []string{"No.", "Of course! Sit by the fire, and I will bring you a bowl with some fresh bread."}
	read := func(e Engine) [][]float32 {
		states, err := ReadStates(t.Context(), e, info.Vocabulary, c, replies)
		require.NoError(t, err)
		return states
	}
	distance := func(a, b []float32) float32 {
		apart := vector(slices.Clone(a))
		blas32.Axpy(-1, vector(b), apart)
		return blas32.Nrm2(apart)
	}

	ours, peer := read(enginetest.Start(t, engine.Options{Model: path, Pooling: info.Pooling})), read(enginetest.Connect(t, url))
	for i, reply := range replies {
		assert.Less(t, distance(ours[i], peer[i]), distance(ours[0], ours[1])/10, "the engines differ far less than two replies do: %s", reply)
	}
}
