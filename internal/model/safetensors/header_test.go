package safetensors

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/folder"
)

const twoTensors = `{"a":{"dtype":"F16","shape":[2,3],"data_offsets":[4,16]},"b":{"dtype":"F32","shape":[],"data_offsets":[0,4]},"__metadata__":{"format":"pt"}}`

func framed(table string) []byte {
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(table))), table...)
}

func peek(t *testing.T, content []byte, limit int64) (*Header, error) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "w.safetensors"), content, 0o600))
	return Peek(t.Context(), folder.New(model.Dir(dir), 0), "w.safetensors", limit)
}

func TestPeekOrdersTensorsByTheirData(t *testing.T) {
	h, err := peek(t, append(framed(twoTensors), make([]byte, 16)...), 1000)
	require.NoError(t, err)
	start := int64(8 + len(twoTensors))
	require.Equal(t, []Tensor{{"b", "F32", []int64{}, start, 4}, {"a", "F16", []int64{2, 3}, start + 4, 12}}, h.Tensors)
	require.Equal(t, start+16, h.Size)
}

func TestPeekFetchesALongHeader(t *testing.T) {
	tensors := make([]Tensor, 2000)
	for i := range tensors {
		tensors[i] = Tensor{Name: fmt.Sprint("tensor", i), DType: "BF16", Shape: []int64{1}, Bytes: 2}
	}
	header, err := EncodeHeader(tensors, nil)
	require.NoError(t, err)
	require.Greater(t, len(header), firstPeek)
	h, err := peek(t, append(header, make([]byte, 4000)...), 1<<20)
	require.NoError(t, err)
	require.Equal(t, "tensor1999", h.Tensors[1999].Name)
}

func TestPeekRefuses(t *testing.T) {
	for want, content := range map[string][]byte{
		"after 0 bytes":        {},
		"ends inside":          framed(twoTensors)[:40],
		"where its header":     framed(twoTensors),
		"limit of 1000 B":      append(binary.LittleEndian.AppendUint64(nil, 1<<63), '{'),
		"Git LFS pointer":      []byte("version https://git-lfs.github.com/spec/v1\n"),
		"does not start":       []byte("<!doctype html><title>Not found</title>"),
		"no JSON table":        framed(`{"a":`),
		"malformed":            framed(`{"a":{"dtype":"F32","shape":[1],"data_offsets":[4,0]}}`),
		"impossible shape":     framed(`{"a":{"dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,0]}}`),
		"its shape needs 8":    framed(`{"a":{"dtype":"F32","shape":[2],"data_offsets":[0,4]}}`),
		`"b" overlaps another`: framed(`{"a":{"dtype":"U8","shape":[4],"data_offsets":[0,4]},"b":{"dtype":"U8","shape":[4],"data_offsets":[2,6]}}`),
	} {
		_, err := peek(t, content, 1000)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "w.safetensors")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(twoTensors)
	f.Fuzz(func(t *testing.T, table string) {
		_, _ = Parse([]byte(table))
		h, err := Parse(framed(table))
		if err != nil {
			return
		}
		end := h.DataStart
		for _, tensor := range h.Tensors {
			require.GreaterOrEqual(t, tensor.Offset, end)
			require.GreaterOrEqual(t, tensor.Elements(), int64(0))
			end = tensor.Offset + tensor.Bytes
		}
		require.Equal(t, end, h.Size)
	})
}
