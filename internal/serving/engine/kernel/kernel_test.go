package kernel

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/x448/float16"
	"pgregory.net/rapid"
)

func normals(random *rand.Rand, count int) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

func halves(values []float32) []uint16 {
	bits := make([]uint16, len(values))
	for i, value := range values {
		bits[i] = float16.Fromfloat32(value).Bits()
	}
	return bits
}

func widen(bits uint16) float64 { return float64(float16.Frombits(bits).Float32()) }

// plainAttention is the definition, for one query.
func plainAttention(a Attention, token, head int) []float64 {
	q := a.Q[(token*a.Heads+head)*a.HeadSize:]
	out, total := make([]float64, a.HeadSize), 0.0
	for key := range a.Keys {
		if a.Mask[token*a.Keys+key] != 0 {
			continue
		}
		at, dot := (key*a.KeyHeads+head/(a.Heads/a.KeyHeads))*a.HeadSize, 0.0
		for d := range out {
			dot += float64(q[d]) * widen(a.K[at+d])
		}
		weight := math.Exp(dot * float64(a.Scale))
		total += weight
		for d := range out {
			out[d] += weight * widen(a.V[at+d])
		}
	}
	for d := range out {
		out[d] /= max(total, math.SmallestNonzeroFloat64)
	}
	return out
}

func TestAttentionMatchesItsDefinition(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		a := Attention{
			Tokens: 1 + random.IntN(19), Keys: 1 + random.IntN(300), KeyHeads: 1 + random.IntN(2),
			HeadSize: rapid.SampledFrom([]int{16, 48, 64, 256}).Draw(t, "head size"),
			Scale:    rapid.SampledFrom([]float32{0.125, 2}).Draw(t, "scale"),
		}
		a.Heads = a.KeyHeads * rapid.SampledFrom([]int{1, 3, 7}).Draw(t, "group")
		a.Q = normals(random, a.Tokens*a.Heads*a.HeadSize)
		a.K = halves(normals(random, a.Keys*a.KeyHeads*a.HeadSize))
		a.V = halves(normals(random, len(a.K)))
		visible := rapid.SampledFrom([]float64{0.01, 0.5, 1}).Draw(t, "visible")
		a.Mask = make([]uint16, a.Tokens*a.Keys)
		for i := range a.Mask {
			if random.Float64() >= visible {
				a.Mask[i] = float16.Inf(-1).Bits()
			}
		}

		got := a.Run(1 + random.IntN(3))

		for query := range a.Tokens * a.Heads {
			for d, want := range plainAttention(a, query/a.Heads, query%a.Heads) {
				if value := float64(got[query*a.HeadSize+d]); !(math.Abs(value-want) < 5e-4) {
					t.Fatalf("query %d has %v at %d, not %v", query, value, d, want)
				}
			}
		}
	})
}

func TestAttentionLeavesOddHeadSizesAlone(t *testing.T) {
	t.Parallel()
	assert.Nil(t, Attention{HeadSize: 24}.Run(1))
	assert.Nil(t, Attention{HeadSize: 512}.Run(1))
}

// randomProduct also returns the weights as numbers. It skips the test where the kernel is absent.
func randomProduct(t *testing.T, rows, width, tokens int) (Product, []float64) {
	random := rand.New(rand.NewPCG(uint64(rows), uint64(tokens)))
	p := Product{Rows: rows, Width: width, Tokens: tokens, In: normals(random, width*tokens)}
	var weights []float64
	for _, scale := range halves(normals(random, rows*width/32)) {
		p.Weights = binary.LittleEndian.AppendUint16(p.Weights, scale)
		for range 32 {
			level := int8(random.Uint32())
			p.Weights, weights = append(p.Weights, byte(level)), append(weights, float64(level)*widen(scale))
		}
	}
	if p.Run(1) == nil {
		t.Skip("this build has no AVX-512 VNNI")
	}
	return p, weights
}

func TestProductMatchesItsDefinition(t *testing.T) {
	t.Parallel()
	for tokens := 1; tokens <= 19; tokens++ {
		p, weights := randomProduct(t, 13+3*tokens, 32*(1+tokens%5), tokens)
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
			want := 0.0
			for d := range p.Width {
				want += weights[i%p.Rows*p.Width+d] * float64(p.In[i/p.Rows*p.Width+d])
			}
			require.InDelta(t, want, value, 0.01, "%d tokens, value %d", tokens, i)
		}
	}
}

func TestProductOfATokenIgnoresItsBatchAndTheThreads(t *testing.T) {
	t.Parallel()
	p, _ := randomProduct(t, 50, 96, 11)
	together := p.Run(3)
	p.Tokens, p.In = 1, p.In[9*p.Width:]
	assert.Equal(t, together[9*p.Rows:10*p.Rows], p.Run(1))
}

func TestProductKeepsNaN(t *testing.T) {
	t.Parallel()
	p, _ := randomProduct(t, 16, 64, 1)
	p.In[40] = float32(math.NaN())
	assert.True(t, math.IsNaN(float64(p.Run(1)[0])))
}
