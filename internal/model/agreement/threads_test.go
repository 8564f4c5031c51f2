package agreement

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
	"github.com/tiltyard/tiltyard/internal/serving/engine"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

// With one thread every operation runs whole. The model and the prompt are large enough that with more, each is
// cut into slices, and uneven ones. Two schemes cover our product and llama.cpp's.
func TestThreadsDoNotChangeTheResult(t *testing.T) {
	shape := tiny.Shape{Hidden: 256, FeedForward: 288, Heads: 4}
	prompt := make([]int32, 251)
	for i := range prompt {
		prompt[i] = int32(i * 7 % tiny.Tokens())
	}
	for _, architecture := range []modeltest.Architecture{
		modeltest.Llama, modeltest.Qwen2, modeltest.Qwen3MoE, modeltest.Mixtral, modeltest.Phi3, modeltest.Gemma3, modeltest.GPT2,
	} {
		dir := modeltest.Write(t, modeltest.Options{Architecture: architecture, Shape: shape})
		for _, scheme := range []quant.Scheme{quant.SchemeF16, quant.SchemeQ4KM} {
			t.Run(fmt.Sprint(architecture, " ", scheme), func(t *testing.T) {
				path, _, _ := modeltest.Convert(t, dir, scheme)
				logProbs := func(threads int) map[int32]float64 {
					next, err := enginetest.Start(t, engine.Options{Model: path, Threads: threads}).NextTokens(t.Context(), prompt, tiny.Tokens())
					require.NoError(t, err)
					require.NotEmpty(t, next)
					byID := map[int32]float64{}
					for _, token := range next {
						byID[token.ID] = token.LogProb
					}
					return byID
				}
				assert.InDeltaMapValues(t, logProbs(1), logProbs(3), 1e-4)
			})
		}
	}
}
