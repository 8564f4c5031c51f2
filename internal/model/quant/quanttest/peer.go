package quanttest

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	parser "github.com/gpustack/gguf-parser-go"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model/quant"
)

// Peer is the path of llama-quantize.
type Peer string

// FindPeer looks llama-quantize up on the PATH, and skips the test if it is not there.
func FindPeer(tb testing.TB) Peer {
	tb.Helper()
	path, err := exec.LookPath("llama-quantize")
	if err != nil {
		tb.Skip("llama-quantize is not on the PATH")
	}
	return Peer(path)
}

// Quantize writes the GGUF file input with the named scheme, to a file that goes with the test.
func (p Peer) Quantize(tb testing.TB, input, scheme string, flags ...string) string {
	tb.Helper()
	output := filepath.Join(tb.TempDir(), "peer.gguf")
	log, err := exec.CommandContext(tb.Context(), string(p), append(flags, input, output, scheme)...).CombinedOutput()
	require.NoError(tb, err, "%s", log[max(len(log)-2000, 0):])
	return output
}

// Digest stands for a tensor's data.
type Digest struct {
	Type   quant.Type
	SHA256 string
}

// File is what two quantizers must agree on. The order of the tensors is free.
type File struct {
	FileType uint32
	Tensors  map[string]Digest
}

// Read digests a GGUF file through a parser that shares no code with our writer.
func Read(tb testing.TB, path string) File {
	tb.Helper()
	parsed, err := parser.ParseGGUFFile(path, parser.SkipLargeMetadata())
	require.NoError(tb, err)
	data, err := os.Open(path)
	require.NoError(tb, err)
	defer data.Close()

	fileType, found := parsed.Header.MetadataKV.Get("general.file_type")
	require.True(tb, found, "%s has no general.file_type", path)
	file := File{FileType: fileType.ValueUint32(), Tensors: map[string]Digest{}}
	for _, t := range parsed.TensorInfos {
		hash, size := sha256.New(), int64(t.Bytes())
		_, err := io.CopyN(hash, io.NewSectionReader(data, parsed.TensorDataStartOffset+int64(t.Offset), size), size)
		require.NoError(tb, err, t.Name)
		file.Tensors[t.Name] = Digest{quant.Type(t.Type), hex.EncodeToString(hash.Sum(nil))}
	}
	require.NotEmpty(tb, file.Tensors)
	return file
}
