package quant_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model/gguf"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/quant/quanttest"
)

var update = flag.Bool("update", false, "rewrite the golden hashes from the output of llama-quantize")

const (
	goldenPath = "testdata/llama-quantize.sha256"
	hardRows   = 1024
)

func goldenLine(hash string, to, from quant.Type) string {
	return fmt.Sprintf("%s  %s to %s\n", hash, from, to)
}

func requireGolden(t *testing.T, got string) {
	t.Helper()
	want, err := os.ReadFile(goldenPath)
	require.NoError(t, err)
	require.Equal(t, string(want), got)
}

func TestHardBlocksGiveTheGoldenHashes(t *testing.T) {
	t.Parallel()
	eachKernel(t, func(t *testing.T, encode quant.EncodeFunc) {
		var lines strings.Builder
		for _, to := range quanttest.BlockTypes() {
			for _, from := range quanttest.FloatTypes() {
				blocks, err := encoded(t, encode, to, quanttest.Hard(to, from, 256*hardRows), from)
				require.NoError(t, err)
				lines.WriteString(goldenLine(fmt.Sprintf("%x", sha256.Sum256(blocks)), to, from))
			}
		}
		requireGolden(t, lines.String())
	})
}

// The peer must be built without fused multiply-add, as conda-forge's for amd64 is.
func TestPeerGivesTheGoldenHashes(t *testing.T) {
	peer := quanttest.FindPeer(t)
	var lines strings.Builder
	for _, to := range quanttest.BlockTypes() {
		file := quanttest.Read(t, peer.Quantize(t, writeHardBlocks(t, to), to.String(), "--pure"))
		for _, from := range quanttest.FloatTypes() {
			tensor := file.Tensors[from.String()+".weight"]
			require.Equal(t, to, tensor.Type)
			lines.WriteString(goldenLine(tensor.SHA256, to, from))
		}
	}
	if *update {
		require.NoError(t, os.WriteFile(goldenPath, []byte(lines.String()), 0o644))
	}
	requireGolden(t, lines.String())
}

// writeHardBlocks writes a GGUF file with one tensor of each float type, named after it.
func writeHardBlocks(t *testing.T, to quant.Type) string {
	t.Helper()
	header := gguf.Header{Metadata: []gguf.Entry{
		gguf.String("general.architecture", "llama"),
		gguf.Uint("llama.block_count", 1),
		gguf.Uint("llama.context_length", 256),
		gguf.Uint("llama.embedding_length", 256),
		gguf.Float("llama.attention.layer_norm_rms_epsilon", 1e-5),
	}}
	var data []byte
	for _, from := range quanttest.FloatTypes() {
		header.Tensors = append(header.Tensors, gguf.Tensor{Name: from.String() + ".weight", Shape: []int64{256, hardRows}, Type: from})
		data = append(data, quanttest.Hard(to, from, 256*hardRows)...)
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "hard.gguf"))
	require.NoError(t, err)
	defer file.Close()
	_, err = header.WriteTo(file)
	require.NoError(t, err)
	_, err = file.Write(data)
	require.NoError(t, err)
	return file.Name()
}
