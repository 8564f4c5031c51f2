package quant

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryKernelAddsTheSameProduct(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(n int) []float32 {
		values := make([]float32, n)
		for i := range values {
			values[i] = float32(random.NormFloat64())
		}
		return values
	}
	for _, size := range [][3]int{{1, 1, 1}, {4, 64, 16}, {7, 64 + 16 + 8 + 4 + 3, 5}, {9, 1, 1}} {
		rows, columns, rank := size[0], size[1], size[2]
		weights, left, right := draw(rows*columns+1), draw(rows*rank), draw(rank*columns)
		want := slices.Clone(weights)
		for i := range rows * columns {
			for k := range rank {
				want[i] += float32(left[i/columns*rank+k] * right[k*columns+i%columns])
			}
		}
		for _, k := range kernels() {
			got := slices.Clone(weights)
			k.addProduct(got, left, right, rank)
			require.Equal(t, want, got, "%s on %v", k, size)
		}
	}
}
