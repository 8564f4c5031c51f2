package gguf

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	parser "github.com/gpustack/gguf-parser-go"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model/quant"
)

func TestAnIndependentReaderAgrees(t *testing.T) {
	h := Header{
		Metadata: []Entry{
			String("s", "é"), Uint("u", 7), Float("f", 0.5), Bool("b", true),
			Strings("ss", []string{"a", "bc"}), Ints("is", []int32{-1, 2}), Floats("fs", []float32{1.5}),
		},
		Tensors: []Tensor{{"odd", []int64{3}, quant.F32}, {"blocks", []int64{64, 3}, quant.Q8_0}},
	}
	var file bytes.Buffer
	size, err := h.WriteTo(&file)
	require.NoError(t, err)
	require.Equal(t, size+32+224, h.FileSize())
	path := filepath.Join(t.TempDir(), "a.gguf")
	require.NoError(t, os.WriteFile(path, append(file.Bytes(), make([]byte, 32+224)...), 0o600))

	read, err := parser.ParseGGUFFile(path)
	require.NoError(t, err)
	values := read.Header.MetadataKV
	require.Len(t, values, 7)
	require.Equal(t, []any{"é", uint32(7), float32(0.5), true}, []any{values[0].Value, values[1].Value, values[2].Value, values[3].Value})
	require.Equal(t, []string{"a", "bc"}, values[4].ValueArray().ValuesString())
	require.Equal(t, []int32{-1, 2}, values[5].ValueArray().ValuesInt32())
	require.Equal(t, []float32{1.5}, values[6].ValueArray().ValuesFloat32())
	require.Equal(t, size, read.TensorDataStartOffset)
	blocks := read.TensorInfos[1]
	require.Equal(t, []any{"blocks", []uint64{64, 3}, parser.GGMLTypeQ8_0, uint64(32)}, []any{blocks.Name, blocks.Dimensions, blocks.Type, blocks.Offset})
}
