package kernel

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/quant/quanttest"
)

// factorsAt has the offsets of the F16 factors in a block of each type that the kernel takes.
var factorsAt = map[quant.Type][]int{quant.Q8_0: {0}, quant.Q4_K: {0, 2}, quant.Q6_K: {208}}

func eachType(t *testing.T, test func(*testing.T, quant.Type)) {
	t.Parallel()
	for weights := range factorsAt {
		t.Run(weights.String(), func(t *testing.T) { test(t, weights) })
	}
}

// randomProduct has random bits for weights, but for finite factors. It skips the test where the kernel is absent.
func randomProduct(t *testing.T, weights quant.Type, rows, blocks, tokens int) Product {
	random := rand.New(rand.NewPCG(uint64(rows), uint64(tokens)))
	p := Product{Type: uint32(weights), Rows: rows, Width: blocks * weights.BlockSize(), Tokens: tokens}
	p.In, p.Weights = normals(random, p.Width*tokens), make([]byte, rows*blocks*weights.BlockBytes())
	for i := range p.Weights {
		p.Weights[i] = byte(random.Uint32())
	}
	for block := range slices.Chunk(p.Weights, weights.BlockBytes()) {
		for _, at := range factorsAt[weights] {
			binary.LittleEndian.PutUint16(block[at:], halves(normals(random, 1))[0])
		}
	}
	if p.Run(1) == nil {
		t.Skip("this build has no AVX-512 VNNI")
	}
	return p
}

func TestProductMatchesItsDefinition(t *testing.T) {
	eachType(t, func(t *testing.T, weights quant.Type) {
		for tokens := 1; tokens <= 19; tokens++ {
			p := randomProduct(t, weights, 13+3*tokens, 1+tokens%3, tokens)
			// These inputs are exact in bytes, so nothing but the last bits of a sum may differ.
			for i, x := range p.In {
				p.In[i] = float32(max(-127, min(127, math.Round(float64(x)*50)))) / 64
				if i%32 == 5 {
					p.In[i] = -127.0 / 64
				}
			}
			clear(p.In[:32])

			got := p.Run(1 + tokens%4)

			for i, value := range got {
				var want, size float64
				for d := range p.Width {
					term := quanttest.WeightAt(weights, p.Weights, i%p.Rows*p.Width+d) * float64(p.In[i/p.Rows*p.Width+d])
					want, size = want+term, size+math.Abs(term)
				}
				require.InDelta(t, want, value, 1e-6*size, "%d tokens, value %d", tokens, i)
			}
		}
	})
}

func TestProductOfATokenIgnoresItsBatchAndTheThreads(t *testing.T) {
	eachType(t, func(t *testing.T, weights quant.Type) {
		p := randomProduct(t, weights, 50, 3, 11)
		together := p.Run(3)
		p.Tokens, p.In = 1, p.In[9*p.Width:]
		assert.Equal(t, together[9*p.Rows:10*p.Rows], p.Run(1))
	})
}

func TestProductKeepsNaN(t *testing.T) {
	eachType(t, func(t *testing.T, weights quant.Type) {
		p := randomProduct(t, weights, 16, 2, 1)
		p.In[40] = float32(math.NaN())
		assert.True(t, math.IsNaN(float64(p.Run(1)[0])))
	})
}

func TestProductLeavesOtherTypesAndFewRowsAlone(t *testing.T) {
	t.Parallel()
	assert.Nil(t, Product{Type: uint32(quant.Q5_K), Rows: 16}.Run(1))
	assert.Nil(t, Product{Type: uint32(quant.Q8_0), Rows: 15}.Run(1))
}
