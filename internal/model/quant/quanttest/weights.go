// Package quanttest makes weights that are hard to quantize, and runs llama-quantize as a judge.
package quanttest

import (
	"encoding/binary"
	"math"
	"math/rand/v2"

	"github.com/x448/float16"

	"github.com/tiltyard/tiltyard/internal/model/quant"
)

// Pattern is a kind of content for a run of weights.
type Pattern int

// The patterns. Each of the later ones leads an encoder into a corner.
const (
	Bell           Pattern = iota // like trained weights
	Positive                      // the base of a K block is held at zero
	Negative                      // the highest weight is below zero
	Zeros                         // of both signs
	Constant                      // no range to divide by
	NearlyConstant                // a range of a few float32 steps, where rounding wraps round
	Narrow                        // a small range far from zero
	Ties                          // equal peaks of both signs, and weights halfway between levels
	Sparse                        // mostly zeros
	Patterns                      // the number of patterns
)

// LowestExponent is the scale of the smallest subnormal float32.
const LowestExponent = -149

// Fill writes a pattern of magnitudes up to 2^exponent. Its arithmetic is exact up to one last
// rounding, so that a seed gives the same weights on every processor.
func Fill(run []float32, p Pattern, exponent int, rng *rand.Rand) {
	const one = 1 << 24
	bell := func() int { return rng.IntN(one/2) + rng.IntN(one/2) - rng.IntN(one/2) - rng.IntN(one/2) }
	center := bell() / 2
	for i := range run {
		v := bell()
		switch p {
		case Positive:
			v = max(v, -v)
		case Negative:
			v = min(v, -v)
		case Constant:
			v = center
		case NearlyConstant:
			v = center + v%3
		case Narrow:
			v = center + v>>10
		case Ties:
			v = max(-254, min(v>>14, 254)) << 16
		case Sparse:
			v *= rng.IntN(16) / 15
		}
		run[i] = float32(math.Ldexp(float64(v), exponent-24))
		if p == Zeros {
			run[i] = float32(math.Copysign(0, float64(v)))
		}
	}
}

// HighestExponent returns the largest scale at which every pattern fits the type.
func HighestExponent(t quant.Type) int {
	switch t {
	case quant.Q6_K:
		return 27
	case quant.Q8_0:
		return 22
	case quant.Q4_K, quant.Q5_K:
		return 21
	case quant.Q5_0:
		return 19
	default:
		return 15
	}
}

// Hard returns n weights of the type from, n being a multiple of 256, that the type to can just
// store. They mix all patterns at all scales, and are the same on every call.
func Hard(to, from quant.Type, n int) []byte {
	rng := rand.New(rand.NewPCG(uint64(to), uint64(from)))
	lowest, highest := LowestExponent, HighestExponent(to)
	if from == quant.F16 {
		lowest, highest = -24, 15
	}
	x := make([]float32, n)
	for block := 0; block < n; block += 256 {
		exponent := []int{highest, -5, -rng.IntN(24), lowest + rng.IntN(highest-lowest)}[rng.IntN(4)]
		pattern, mixed := Pattern(rng.IntN(int(Patterns))), rng.IntN(2) == 0
		for run := block; run < block+256; run += 32 {
			if mixed {
				Fill(x[run:run+32], Pattern(rng.IntN(int(Patterns))), exponent-rng.IntN(12), rng)
			} else {
				Fill(x[run:run+32], pattern, exponent, rng)
			}
		}
	}
	return Bytes(from, x)
}

// Bytes stores weights in a float type without the help of the encoder under test. BF16 is cut, not rounded.
func Bytes(t quant.Type, x []float32) []byte {
	out := make([]byte, 0, t.RowBytes(int64(len(x))))
	for _, v := range x {
		switch t {
		case quant.F16:
			out = binary.LittleEndian.AppendUint16(out, float16.Fromfloat32(v).Bits())
		case quant.BF16:
			out = binary.LittleEndian.AppendUint16(out, uint16(math.Float32bits(v)>>16))
		default:
			out = binary.LittleEndian.AppendUint32(out, math.Float32bits(v))
		}
	}
	return out
}

// FloatTypes lists the types that weights come in.
func FloatTypes() []quant.Type { return []quant.Type{quant.F32, quant.F16, quant.BF16} }

// BlockTypes lists the quantized types.
func BlockTypes() []quant.Type {
	return []quant.Type{quant.Q8_0, quant.Q5_0, quant.Q5_1, quant.Q4_K, quant.Q5_K, quant.Q6_K}
}
