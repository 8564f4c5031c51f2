package quant_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/quant/quanttest"
)

func TestRoundTripStaysWithinTheTypesPrecision(t *testing.T) {
	t.Parallel()
	x := make([]float32, 64*256)
	quanttest.Fill(x, quanttest.Bell, 0, rand.New(rand.NewPCG(3, 4)))
	// The weights lie between -1 and 1, so no level need be further than step from the next.
	steps := map[quant.Type]float64{
		quant.Q8_0: 2.0 / 254, quant.Q6_K: 2.0 / 63, quant.Q5_0: 2.0 / 31,
		quant.Q5_1: 2.0 / 31, quant.Q5_K: 2.0 / 31, quant.Q4_K: 2.0 / 15,
	}
	eachKernel(t, func(t *testing.T, encode quant.EncodeFunc) {
		for _, to := range quanttest.BlockTypes() {
			blocks, err := encoded(t, encode, to, quanttest.Bytes(quant.F32, x), quant.F32)
			require.NoError(t, err)
			var worst, squares float64
			for i, want := range x {
				miss := quanttest.WeightAt(to, blocks, i) - float64(want)
				worst, squares = max(worst, math.Abs(miss)), squares+miss*miss
			}
			require.Less(t, worst, steps[to], to)
			// Rounding to a grid errs by step/√12, and a run spans about two thirds of the range.
			require.Less(t, math.Sqrt(squares/float64(len(x))), 0.75*steps[to]/math.Sqrt(12), to)
		}
	})
}
