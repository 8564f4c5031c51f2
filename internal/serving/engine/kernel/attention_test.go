package kernel

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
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
		score := dot * float64(a.Scale)
		if a.Cap != 0 {
			score = float64(a.Cap) * math.Tanh(score/float64(a.Cap))
		}
		weight := math.Exp(score)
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
			HeadSize: rapid.SampledFrom([]int{2, 16, 24, 48, 64, 100, 256}).Draw(t, "head size"),
			Scale:    rapid.SampledFrom([]float32{0.125, 2}).Draw(t, "scale"),
			Cap:      rapid.SampledFrom([]float32{0, 0, 5, 50}).Draw(t, "cap"),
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

		var want []float64
		for query := range a.Tokens * a.Heads {
			want = append(want, plainAttention(a, query/a.Heads, query%a.Heads)...)
		}

		for _, kernel := range kernels() {
			for i, value := range kernel.Attend(a, 1+random.IntN(3)) {
				if !(math.Abs(float64(value)-want[i]) < 5e-4) {
					t.Fatalf("%s: query %d has %v at %d, not %v", kernel.Name, i/a.HeadSize, value, i%a.HeadSize, want[i])
				}
			}
		}
	})
}

func TestAttentionTakesTheLargestScoresAndValues(t *testing.T) {
	t.Parallel()
	const largest, smallest = 65504, 0x1p-24
	a := Attention{
		Tokens: 1, Keys: 3, Heads: 1, KeyHeads: 1, HeadSize: 2, Scale: 1, Q: []float32{1e6, 0}, Mask: make([]uint16, 3),
		K: halves([]float32{-largest, 0, largest, 0, 0, 0}), V: halves([]float32{1, 1, -largest, smallest, 1, 1}),
	}
	for _, kernel := range kernels() {
		assert.Equal(t, []float32{-largest, smallest}, kernel.Attend(a, 2), kernel.Name)
	}
}

func TestAttentionLeavesLargeHeadsAlone(t *testing.T) {
	t.Parallel()
	assert.Nil(t, Fastest().Attend(Attention{HeadSize: 512}, 1))
}
