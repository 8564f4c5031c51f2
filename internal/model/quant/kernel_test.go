package quant_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/x448/float16"
	"pgregory.net/rapid"

	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/quant/quanttest"
)

func allTypes() []quant.Type { return append(quanttest.FloatTypes(), quanttest.BlockTypes()...) }

func eachKernel(t *testing.T, test func(t *testing.T, encode quant.EncodeFunc)) {
	t.Helper()
	for name, encode := range quant.Encoders() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, encode)
		})
	}
}

// encoded runs a kernel on buffers that are not aligned, and checks that it writes nothing beside dst.
func encoded(t require.TestingT, encode quant.EncodeFunc, to quant.Type, src []byte, from quant.Type) ([]byte, error) {
	const margin = 67
	size := int(to.RowBytes(int64(len(src) / from.BlockBytes())))
	fence := bytes.Repeat([]byte{0xa5}, margin)
	buffer := bytes.Repeat(fence[:1], margin+size+margin)
	err := encode(buffer[margin:margin+size], to, slices.Concat(fence, src)[margin:], from)
	require.Equal(t, fence, buffer[:margin])
	require.Equal(t, fence, buffer[margin+size:])
	return buffer[margin : margin+size], err
}

// drawWeights gives lengths that end anywhere in a tile, at scales up to a little past the type's limit.
func drawWeights(t *rapid.T, to quant.Type) []float32 {
	x := make([]float32, to.BlockSize()*rapid.IntRange(1, 2304/to.BlockSize()).Draw(t, "blocks"))
	rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	exponent := rapid.OneOf(
		rapid.IntRange(-24, quanttest.HighestExponent(to)+3),
		rapid.IntRange(quanttest.LowestExponent, -24),
	).Draw(t, "exponent")
	patterns := rapid.SliceOfN(rapid.IntRange(0, int(quanttest.Patterns)-1), 1, 5).Draw(t, "patterns")
	unevenness := rapid.IntRange(1, 30).Draw(t, "unevenness")
	for run := range slices.Chunk(x, 32) {
		quanttest.Fill(run, quanttest.Pattern(patterns[rng.IntN(len(patterns))]), exponent-rng.IntN(unevenness), rng)
	}
	if rapid.IntRange(0, 4).Draw(t, "outlier") == 4 {
		x[rng.IntN(len(x))] = math.Float32frombits(rng.Uint32())
	}
	return x
}

func TestKernelsAgree(t *testing.T) {
	t.Parallel()
	encoders := quant.Encoders()
	t.Logf("%d kernels, up to %s", len(encoders), quant.Kernel())
	for _, to := range allTypes() {
		for _, from := range quanttest.FloatTypes() {
			t.Run(from.String()+" to "+to.String(), rapid.MakeCheck(func(t *rapid.T) {
				src := quanttest.Bytes(from, drawWeights(t, to))
				want, wantErr := encoded(t, encoders["portable"], to, src, from)
				for name, encode := range encoders {
					got, err := encoded(t, encode, to, src, from)
					require.Equal(t, wantErr, err, name)
					if err == nil {
						require.Equal(t, want, got, name)
					}
				}
			}))
		}
	}
}

func TestBlocksDoNotDependOnHowRowsAreSplit(t *testing.T) {
	t.Parallel()
	eachKernel(t, func(t *testing.T, encode quant.EncodeFunc) {
		for _, to := range quanttest.BlockTypes() {
			src := quanttest.Hard(to, quant.F32, 16*256)
			whole, err := encoded(t, encode, to, src, quant.F32)
			require.NoError(t, err)
			var joined []byte
			for block := range slices.Chunk(src, 4*to.BlockSize()) {
				part, err := encoded(t, encode, to, block, quant.F32)
				require.NoError(t, err)
				joined = append(joined, part...)
			}
			require.Equal(t, whole, joined, to)
		}
	})
}

func TestEveryF16IsWidenedExactly(t *testing.T) {
	t.Parallel()
	var src []byte
	var want []float32
	for bits := range 1 << 16 {
		if h := float16.Frombits(uint16(bits)); h.IsFinite() {
			src, want = binary.LittleEndian.AppendUint16(src, h.Bits()), append(want, h.Float32())
		}
	}
	eachKernel(t, func(t *testing.T, encode quant.EncodeFunc) {
		got, err := encoded(t, encode, quant.F32, src, quant.F16)
		require.NoError(t, err)
		require.Equal(t, quanttest.Bytes(quant.F32, want), got)
	})
}

func TestF16IsRoundedToEvenAtEveryTie(t *testing.T) {
	t.Parallel()
	var x []float32
	for bits := range uint16(0x7bff) {
		tie := (float16.Frombits(bits).Float32() + float16.Frombits(bits+1).Float32()) / 2
		x = append(x, tie, -tie, math.Nextafter32(tie, 0), math.Nextafter32(tie, math.MaxFloat32))
	}
	eachKernel(t, func(t *testing.T, encode quant.EncodeFunc) {
		got, err := encoded(t, encode, quant.F16, quanttest.Bytes(quant.F32, x), quant.F32)
		require.NoError(t, err)
		require.Equal(t, quanttest.Bytes(quant.F16, x), got)
	})
}

func TestBF16IsRoundedToEven(t *testing.T) {
	t.Parallel()
	x := []float32{1 + 0x1p-8, 1 + 0x1p-8 + 0x1p-23, -1 - 0x3p-8, 2 - 0x1p-9}
	want := []float32{1, 1 + 0x1p-7, -1 - 0x1p-6, 2}
	eachKernel(t, func(t *testing.T, encode quant.EncodeFunc) {
		got, err := encoded(t, encode, quant.BF16, quanttest.Bytes(quant.F32, x), quant.F32)
		require.NoError(t, err)
		require.Equal(t, quanttest.Bytes(quant.BF16, want), got)
	})
}

// placed returns 1280 weights, which end inside a tile, with one value among small ones.
func placed(from quant.Type, at int, value float32) []byte {
	x := slices.Repeat([]float32{0.5, -0.25}, 640)
	x[at] = value
	return quanttest.Bytes(from, x)
}

func TestNaNAndInfinityAreReportedAnywhere(t *testing.T) {
	t.Parallel()
	eachKernel(t, func(t *testing.T, encode quant.EncodeFunc) {
		for _, to := range allTypes() {
			for _, from := range quanttest.FloatTypes() {
				for _, value := range []float64{math.NaN(), math.Copysign(math.NaN(), -1), math.Inf(1), math.Inf(-1)} {
					for _, at := range []int{0, 13, 255, 600, 1024, 1279} {
						_, err := encoded(t, encode, to, placed(from, at, float32(value)), from)
						require.ErrorIs(t, err, quant.ErrNotFinite, "%s to %s, %v at %d", from, to, value, at)
					}
				}
			}
		}
	})
}

func TestOverflowIsReportedFromEachTypesLimit(t *testing.T) {
	t.Parallel()
	limits := []struct {
		to           quant.Type
		fits, beyond float32
	}{
		{quant.F16, 65519.996, 65520},
		{quant.BF16, 0x1.fefffep127, 0x1.ffp127},
		{quant.Q8_0, 127 * 65519, 127 * 65520},
		{quant.Q5_0, 16 * 65519, 16 * 65520},
		{quant.Q5_1, 31 * 65519, 31 * 65520},
		{quant.Q5_1, -65519, -65520},
		{quant.Q4_K, 5e7, 7e7},
		{quant.Q4_K, -4e6, -5e6},
		{quant.Q5_K, 1.2e8, 1.4e8},
		{quant.Q6_K, 2.6e8, 2.8e8},
	}
	eachKernel(t, func(t *testing.T, encode quant.EncodeFunc) {
		for _, l := range limits {
			for _, at := range []int{0, 600, 1279} {
				_, err := encoded(t, encode, l.to, placed(quant.F32, at, l.fits), quant.F32)
				require.NoError(t, err, "%s, %v at %d", l.to, l.fits, at)
				for value := l.beyond; !math.IsInf(float64(value), 0); value *= 8 {
					_, err = encoded(t, encode, l.to, placed(quant.F32, at, value), quant.F32)
					require.ErrorIs(t, err, quant.ErrOverflow, "%s, %v at %d", l.to, value, at)
				}
			}
		}
	})
}

func BenchmarkKernels(b *testing.B) {
	x := make([]float32, 1<<17)
	quanttest.Fill(x, quanttest.Bell, -4, rand.New(rand.NewPCG(1, 2)))
	src := quanttest.Bytes(quant.BF16, x)
	for _, to := range allTypes() {
		for name, encode := range quant.Encoders() {
			b.Run(to.String()+"/"+name, func(b *testing.B) {
				dst := make([]byte, to.RowBytes(int64(len(x))))
				b.SetBytes(int64(len(src)))
				for b.Loop() {
					require.NoError(b, encode(dst, to, src, quant.BF16))
				}
			})
		}
	}
}
