package gguf

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMetadataIsReadBackWholeOrNotAtAll(t *testing.T) {
	var file bytes.Buffer
	_, err := Header{Metadata: []Entry{
		Uint("u", 7), Float("f", 0.5), Bool("b", true),
		Strings("ss", []string{"a", "bc"}), Ints("is", []int32{-1, 2}), Floats("fs", []float32{1.5}), String("s", "é"),
	}}.WriteTo(&file)
	require.NoError(t, err)
	whole := strings.TrimRight(file.String(), "\x00")

	metadata, err := ReadMetadata(strings.NewReader(whole))
	require.NoError(t, err)
	require.Equal(t, map[string]any{
		"s": "é", "u": uint32(7), "f": float32(0.5), "b": true, "ss": []string{"a", "bc"}, "is": []int32{-1, 2}, "fs": []float32{1.5},
	}, metadata)

	for size := range len(whole) {
		_, err := ReadMetadata(strings.NewReader(whole[:size]))
		require.ErrorIs(t, err, io.ErrUnexpectedEOF, size)
	}
	for want, damaged := range map[string]string{
		"no GGUF file":    "FUGG" + whole[4:],
		"the limit is":    strings.Replace(whole, "\x00bc", "\x7fbc", 1),
		"unknown type 13": strings.Replace(whole, "u\x04", "u\x0d", 1),
	} {
		_, err := ReadMetadata(strings.NewReader(damaged))
		require.ErrorContains(t, err, want)
	}
}
