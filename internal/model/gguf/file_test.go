package gguf

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	parser "github.com/gpustack/gguf-parser-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model/quant"
)

var everyKind = Metadata{
	"u8": uint8(1), "i8": int8(-2), "u16": uint16(3), "i16": int16(-4), "u32": uint32(5), "i32": int32(-6), "u64": uint64(7), "i64": int64(-8),
	"f32": float32(0.5), "f64": 0.25, "b": true, "s": "é", "u8s": []uint8{1, 2}, "bs": []bool{false, true}, "ss": []string{"a", ""}, "i64s": []int64{-1},
}

func written(metadata Metadata, tensors ...Tensor) []byte {
	h := Header{Tensors: tensors}
	for key, value := range metadata {
		h.Metadata = append(h.Metadata, Value(key, value))
	}
	var file bytes.Buffer
	_, _ = h.WriteTo(&file)
	return file.Bytes()
}

func TestEveryKindOfValueIsWrittenAsItWasRead(t *testing.T) {
	data := written(everyKind, Tensor{"odd", []int64{3}, quant.F32}, Tensor{"blocks", []int64{64, 3}, quant.Q8_0})
	file, err := Read(bytes.NewReader(data), 1<<20)
	require.NoError(t, err)
	assert.Equal(t, everyKind, file.Metadata)
	start := int64(len(data))
	assert.Equal(t, []int64{start, start + 32, start + 32 + 204}, []int64{file.Tensors[0].Offset, file.Tensors[1].Offset, file.Size})

	path := filepath.Join(t.TempDir(), "a.gguf")
	require.NoError(t, os.WriteFile(path, append(data, make([]byte, 256)...), 0o600))
	independent, err := parser.ParseGGUFFile(path)
	require.NoError(t, err)
	require.Len(t, independent.Header.MetadataKV, len(everyKind))
	for _, entry := range independent.Header.MetadataKV {
		if entry.ValueType != parser.GGUFMetadataValueTypeArray {
			assert.Equal(t, everyKind[entry.Key], entry.Value)
		}
	}
}

func TestFormatsAgreeWithAnIndependentTable(t *testing.T) {
	compared := 0
	for id, format := range formats {
		if trait, known := parser.GGMLType(id).Trait(); known && id <= 35 {
			assert.Equal(t, []int64{int64(trait.BlockSize), int64(trait.TypeSize)}, []int64{format.Weights, format.Bytes}, format.Name)
			compared++
		}
	}
	assert.Greater(t, compared, 20)
}

func TestAMalformedHeaderIsRefusedWithItsReason(t *testing.T) {
	// The second tensor's entry ends with two sizes, a type and an offset.
	sound := bytes.TrimRight(written(nil, Tensor{"a", []int64{8}, quant.F32}, Tensor{"b", []int64{32, 2}, quant.Q8_0}), "\x00")
	offset := len(sound) - 1
	sound = append(sound, make([]byte, 7)...)
	with := func(at int, value any) []byte {
		data := slices.Clone(sound)
		_, err := binary.Encode(data[at:], binary.LittleEndian, value)
		require.NoError(t, err)
		return data
	}
	for want, data := range map[string][]byte{
		"GGML format":                with(0, []byte("tjgg")),
		"version 1 of":               with(4, uint32(1)),
		"big-endian":                 with(4, uint32(3<<24)),
		"tensors, and the limit":     with(8, uint64(1<<40)),
		"keys, and the limit":        with(16, uint64(1<<40)),
		"has 5 dimensions":           with(offset-24, uint32(5)),
		"impossible size":            with(offset-12, uint64(1<<62)),
		"do not fill the blocks":     with(offset-20, uint64(33)),
		"has the type 4,":            with(offset-4, uint32(4)),
		"impossible offset":          with(offset, int64(-32)),
		"overlaps another":           with(offset, uint64(0)),
		"out of alignment":           with(offset, uint64(40)),
		"no power of two":            written(Metadata{"general.alignment": uint32(48)}),
		"twice":                      bytes.Replace(written(Metadata{"k1": true, "k2": true}), []byte("k2"), []byte("k1"), 1),
		"arrays have more than":      bytes.Replace(written(Metadata{"k": []uint8{7}}), []byte("\x01\x00\x00\x00\x00\x00\x00\x00\x07"), []byte("\x01\x00\x00\x00\x00\x00\x00\x7f\x07"), 1),
		"a tensor has the name \"\"": written(nil, Tensor{"", []int64{8}, quant.F32}),
	} {
		_, err := Read(bytes.NewReader(data), 1<<20)
		var malformed *FormatError
		require.ErrorAs(t, err, &malformed, want)
		assert.Contains(t, malformed.Reason, want)
	}

	_, err := Read(bytes.NewReader(with(4, uint32(2))), int64(len(sound)))
	require.NoError(t, err, "version 2 has the same form")
	_, err = Read(bytes.NewReader(sound), int64(len(sound))-1)
	require.ErrorIs(t, err, ErrTooLarge)
	for size := range len(sound) {
		_, err := Read(bytes.NewReader(sound[:size]), 1<<20)
		require.ErrorIs(t, err, io.ErrUnexpectedEOF, size)
	}
}

func TestTheStatedAlignmentPlacesTheData(t *testing.T) {
	file, err := Read(bytes.NewReader(written(Metadata{"general.alignment": uint32(4096)}, Tensor{"a", []int64{8}, quant.F32})), 1<<20)
	require.NoError(t, err)
	assert.Equal(t, int64(4096), file.Tensors[0].Offset)
}

// FuzzRead demands that whatever is accepted can be written, and then reads as the same tensors.
func FuzzRead(f *testing.F) {
	f.Add(written(everyKind, Tensor{"odd", []int64{3}, quant.F32}, Tensor{"blocks", []int64{256, 3, 2}, quant.Q4_K}))
	f.Add(written(Metadata{"general.alignment": uint32(8)}, Tensor{"a", []int64{2}, quant.F16}))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Read(bytes.NewReader(data), 1<<20)
		if err != nil {
			return
		}
		var tensors []Tensor
		end := file.HeaderBytes
		for _, stored := range file.Tensors {
			require.GreaterOrEqual(t, stored.Offset, end)
			require.Positive(t, stored.Bytes())
			tensors, end = append(tensors, stored.Tensor), stored.Offset+stored.Bytes()
		}
		require.Equal(t, end, file.Size)
		if file.Size > maxSize/2 {
			return
		}
		delete(file.Metadata, "general.alignment")
		again, err := Read(bytes.NewReader(written(file.Metadata, tensors...)), math.MaxInt64)
		require.NoError(t, err)
		require.Len(t, again.Metadata, len(file.Metadata))
		for i, stored := range again.Tensors {
			require.Equal(t, tensors[i], stored.Tensor)
		}
	})
}
