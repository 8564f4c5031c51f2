package quant_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/quant/quanttest"
)

func TestEncodeRefusesBuffersThatDoNotMatch(t *testing.T) {
	t.Parallel()
	for message, c := range map[string]struct {
		dst, src int
		to, from quant.Type
	}{
		"cannot convert Q8_0 to F32":                     {128, 34, quant.F32, quant.Q8_0},
		"cannot convert F32 to Type(2)":                  {18, 128, 2, quant.F32},
		"cannot convert Type(99) to F32":                 {4, 4, quant.F32, 99},
		"3 bytes of F16 do not fill whole blocks of F32": {4, 3, quant.F32, quant.F16},
		"do not fill whole blocks of Q4_K":               {144, 64, quant.Q4_K, quant.BF16},
		"32 weights take 34 bytes as Q8_0, not 33":       {33, 64, quant.Q8_0, quant.BF16},
		"32 weights take 34 bytes as Q8_0, not 35":       {35, 64, quant.Q8_0, quant.BF16},
	} {
		require.ErrorContains(t, quant.Encode(make([]byte, c.dst), c.to, make([]byte, c.src), c.from), message)
	}
	require.NoError(t, quant.Encode(nil, quant.Q4_K, nil, quant.BF16))
}

func TestEncodeAllocatesNothing(t *testing.T) {
	for _, to := range allTypes() {
		src, dst := quanttest.Hard(to, quant.BF16, 768), make([]byte, to.RowBytes(768))
		var err error
		require.Zero(t, testing.AllocsPerRun(10, func() { err = quant.Encode(dst, to, src, quant.BF16) }), to)
		require.NoError(t, err)
	}
}

func TestDecodeLeavesInfinityForEncodeFloatsToReport(t *testing.T) {
	t.Parallel()
	want := []float32{1.5, float32(math.Inf(-1)), -0.25}
	for _, from := range quanttest.FloatTypes() {
		got := make([]float32, len(want))
		require.NoError(t, quant.Decode(got, quanttest.Bytes(from, want), from))
		require.Equal(t, want, got)
		require.Error(t, quant.Decode(got[1:], quanttest.Bytes(from, want), from))
	}

	dst := make([]byte, 6)
	require.ErrorIs(t, quant.EncodeFloats(dst, quant.F16, want), quant.ErrNotFinite)
	want[1] = 7
	require.NoError(t, quant.EncodeFloats(dst, quant.F16, want))
	require.Equal(t, quanttest.Bytes(quant.F16, want), dst)
}
