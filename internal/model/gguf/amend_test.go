package gguf_test

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model/gguf"
	"github.com/tiltyard/tiltyard/internal/model/quant"
)

func TestAmendChangesTheMetadataAndNoWeight(t *testing.T) {
	t.Parallel()
	var original bytes.Buffer
	_, err := gguf.Header{
		Metadata: []gguf.Entry{gguf.Strings("tokens", []string{"a", "b"}), gguf.Bool("space", false)},
		Tensors:  []gguf.Tensor{{Name: "small", Shape: []int64{3}, Type: quant.F32}, {Name: "large", Shape: []int64{8, 5000}, Type: quant.F32}},
	}.WriteTo(&original)
	require.NoError(t, err)
	weights := map[string]string{"small": "twelve bytes", "large": strings.Repeat("0123456789", 16000)}
	original.WriteString(weights["small"] + strings.Repeat("\x00", 20) + weights["large"])

	// Every length of the template moves the padding.
	for length := range gguf.Alignment + 1 {
		template := strings.Repeat("é", length/2) + strings.Repeat("x", length%2)
		amended, size, err := gguf.Amend(iotest.HalfReader(bytes.NewReader(original.Bytes())), int64(original.Len()), gguf.Metadata{gguf.ChatTemplateKey: template, "space": true})
		require.NoError(t, err)
		content, err := io.ReadAll(amended)
		require.NoError(t, err)
		require.Len(t, content, int(size))

		file, err := gguf.Read(bytes.NewReader(content), size)
		require.NoError(t, err)
		assert.Equal(t, gguf.Metadata{"tokens": []string{"a", "b"}, "space": true, gguf.ChatTemplateKey: template}, file.Metadata)
		require.Len(t, file.Tensors, 2)
		for _, tensor := range file.Tensors {
			assert.Equal(t, weights[tensor.Name], string(content[tensor.Offset:][:tensor.Bytes()]))
		}
	}
	_, _, err = gguf.Amend(strings.NewReader("no GGUF at all"), 14, gguf.Metadata{"space": true})
	assert.Error(t, err)
}
