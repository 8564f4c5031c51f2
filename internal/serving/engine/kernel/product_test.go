package kernel

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/quant/quanttest"
)

// factorsAt has the offsets of the F16 factors in a block of each type that the kernel takes.
var factorsAt = map[quant.Type][]int{quant.Q8_0: {0}, quant.Q4_K: {0, 2}, quant.Q6_K: {208}}

// scalesAt has the range of the small scales in a block of the K types.
var scalesAt = map[quant.Type][2]int{quant.Q4_K: {4, 16}, quant.Q6_K: {192, 208}}

// eachProduct runs the test for every type, on every kernel that this processor has and that multiplies.
func eachProduct(t *testing.T, test func(*testing.T, Kernel, quant.Type)) {
	t.Parallel()
	if Fastest() == portable {
		t.Skip("this processor has no product kernel")
	}
	for _, kernel := range slices.DeleteFunc(kernels(), func(k Kernel) bool { return k == portable }) {
		for weights := range factorsAt {
			t.Run(kernel.Name+"/"+weights.String(), func(t *testing.T) { test(t, kernel, weights) })
		}
	}
}

// randomProduct has random bits for weights, but for finite factors.
func randomProduct(weights quant.Type, rows, blocks, tokens int) Product {
	random := rand.New(rand.NewPCG(uint64(rows), uint64(tokens)))
	p := Product{Type: uint32(weights), Rows: rows, Width: blocks * weights.BlockSize(), Tokens: tokens}
	p.In, p.Weights = normals(random, p.Width*tokens), make([]byte, rows*blocks*weights.BlockBytes())
	for i := range p.Weights {
		p.Weights[i] = byte(random.Uint32())
	}
	setFactors(p, func() float32 { return float32(random.NormFloat64()) })
	return p
}

func setFactors(p Product, next func() float32) {
	weights := quant.Type(p.Type)
	for block := range slices.Chunk(p.Weights, weights.BlockBytes()) {
		for _, at := range factorsAt[weights] {
			binary.LittleEndian.PutUint16(block[at:], halves([]float32{next()})[0])
		}
	}
}

// lastBits is the tolerance for inputs that are exact in bytes.
const lastBits = 1e-6

// requireDefinition takes a tolerance relative to the sum of the terms' sizes.
func requireDefinition(t *testing.T, p Product, got []float32, tolerance float64) {
	t.Helper()
	require.Len(t, got, p.Rows*p.Tokens)
	for i, value := range got {
		var want, size float64
		for d := range p.Width {
			term := quanttest.WeightAt(quant.Type(p.Type), p.Weights, i%p.Rows*p.Width+d) * float64(p.In[i/p.Rows*p.Width+d])
			want, size = want+term, size+math.Abs(term)
		}
		require.InDelta(t, want, value, tolerance*size, "%d tokens, value %d", p.Tokens, i)
	}
}

// exactInputs leaves levels of 1/64, with a peak of 127 in each block that no pair's sum exceeds.
func exactInputs(p Product) {
	for i := 0; i < len(p.In); i += 2 {
		first := max(-127, min(127, math.Round(float64(p.In[i])*50)))
		if i%32 == 4 {
			first = -127
		}
		second := max(-127, -127-first, min(127, 127-first, math.Round(float64(p.In[i+1])*50)))
		p.In[i], p.In[i+1] = float32(first/64), float32(second/64)
	}
	clear(p.In[:32])
}

func TestProductMatchesItsDefinition(t *testing.T) {
	eachProduct(t, func(t *testing.T, kernel Kernel, weights quant.Type) {
		for tokens := 1; tokens <= 19; tokens++ {
			p := randomProduct(weights, 13+3*tokens, 1+tokens%3, tokens)
			exactInputs(p)
			requireDefinition(t, p, kernel.Multiply(p, 1+tokens%4), lastBits)
		}

		// So wide an input is rounded in several pieces.
		wide := randomProduct(weights, 17, 4352/weights.BlockSize(), 9)
		exactInputs(wide)
		requireDefinition(t, wide, kernel.Multiply(wide, 2), lastBits)
	})
}

// Sums are kept in 16 bits where the processor has no VNNI. These are the weights and inputs that fill them.
func TestProductHoldsTheLargestSums(t *testing.T) {
	eachProduct(t, func(t *testing.T, kernel Kernel, weights quant.Type) {
		levels := [][]float32{{127}, {-127}, {127, -127}, {127, 127, -127, -127}, {127, 0}}
		tolerance := lastBits
		if weights == quant.Q8_0 {
			// Without VNNI, two equal inputs are rounded to 64 each, for 63.5. A sum that overflowed would be far off.
			tolerance = 0.008
		}
		for _, fill := range []byte{0x00, 0x7f, 0x80, 0xff} {
			for _, factor := range []float32{65504, -0x1p-24} {
				p := randomProduct(weights, 16, 2, len(levels))
				p.Weights = bytes.Repeat([]byte{fill}, len(p.Weights))
				for block := range slices.Chunk(p.Weights, weights.BlockBytes()) {
					// Scales of zero would hide every sum.
					copy(block[scalesAt[weights][0]:scalesAt[weights][1]], bytes.Repeat([]byte{0x65}, 16))
				}
				setFactors(p, func() float32 { return factor })
				for i := range p.In {
					pattern := levels[i/p.Width]
					p.In[i] = pattern[i%len(pattern)] * 0x1p20
				}
				requireDefinition(t, p, kernel.Multiply(p, 1), tolerance)
			}
		}
	})
}

func TestProductOfATokenIgnoresItsBatchAndTheThreads(t *testing.T) {
	eachProduct(t, func(t *testing.T, kernel Kernel, weights quant.Type) {
		p := randomProduct(weights, 50, 3, 11)
		together := kernel.Multiply(p, 3)
		p.Tokens, p.In = 1, p.In[9*p.Width:]
		assert.Equal(t, together[9*p.Rows:10*p.Rows], kernel.Multiply(p, 1))
	})
}

func TestProductIsWholeWithMoreThreadsThanProcessors(t *testing.T) {
	eachProduct(t, func(t *testing.T, kernel Kernel, weights quant.Type) {
		p := randomProduct(weights, 1000, 2, 21)
		want := kernel.Multiply(p, 1)
		for range 20 {
			require.True(t, slices.Equal(want, kernel.Multiply(p, 4*runtime.NumCPU()+1)))
		}
	})
}

func TestProductKeepsNaN(t *testing.T) {
	eachProduct(t, func(t *testing.T, kernel Kernel, weights quant.Type) {
		p := randomProduct(weights, 16, 2, 1)
		p.In[40] = float32(math.NaN())
		assert.True(t, math.IsNaN(float64(kernel.Multiply(p, 1)[0])))
	})
}

func TestProductLeavesOtherTypesAndFewRowsAlone(t *testing.T) {
	t.Parallel()
	assert.Nil(t, Fastest().Multiply(Product{Type: uint32(quant.Q5_K), Rows: 16}, 1))
	assert.Nil(t, Fastest().Multiply(Product{Type: uint32(quant.Q8_0), Rows: 15}, 1))
	assert.Nil(t, portable.Multiply(Product{Type: uint32(quant.Q8_0), Rows: 16}, 1))
}
