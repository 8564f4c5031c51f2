package agreement

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	parser "github.com/gpustack/gguf-parser-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/serving"
)

// decoded is what a library made of the file that it had packed: a digest of each matrix, which it gives in a Type.
type decoded struct {
	Type    string
	Digests map[string]string
}

func TestQuantizedWeightsAreThoseOfTheirLibraries(t *testing.T) {
	entries, err := os.ReadDir("testdata/quantized")
	require.NoError(t, err)
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join("testdata", "golden", "quantized-"+entry.Name()+".json"))
			require.NoError(t, err)
			var want decoded
			require.NoError(t, json.Unmarshal(data, &want))
			require.GreaterOrEqual(t, len(want.Digests), 7)

			dir := model.Dir(filepath.Join("testdata", "quantized", entry.Name()))
			plan := inspect(t, dir)
			require.Len(t, plan.Warnings(), 1)
			require.Contains(t, plan.Warnings()[0], "rounded a second time")
			requireSameFile(t, plan, inspect(t, modeltest.InMemory(t, dir)))

			path, info, _ := modeltest.WritePlan(t, plan, quant.SchemeF32)
			kind := map[string]quant.Type{"F32": quant.F32, "F16": quant.F16, "BF16": quant.BF16}[want.Type]
			for name, digest := range want.Digests {
				assert.Equal(t, digest, digestAs(t, matrixOf(t, path, name), kind), name)
			}
			candidates, err := start(t, path, info).Complete(t.Context(), serving.Request{Prompt: []int32{1, 2, 3}, Candidates: 1, MaxTokens: 2, TopP: 1})
			require.NoError(t, err)
			require.Positive(t, candidates[0].Tokens)
		})
	}
}

var projection = regexp.MustCompile(`^model\.layers\.0\.(?:self_attn|mlp)\.(?:experts\.(\d+)\.)?(\w+)_proj\.weight$`)

// matrixOf finds a projection of a Qwen3's first layer in a GGUF file of F32.
func matrixOf(t *testing.T, path, name string) []float32 {
	t.Helper()
	match := projection.FindStringSubmatch(name)
	require.NotNil(t, match, name)
	role := map[string]string{"q": "attn_q", "k": "attn_k", "v": "attn_v", "o": "attn_output", "gate": "ffn_gate", "up": "ffn_up", "down": "ffn_down"}[match[2]]
	expert, err := strconv.Atoi(match[1])
	if err == nil {
		role += "_exps"
	}
	file, err := parser.ParseGGUFFile(path)
	require.NoError(t, err)
	tensor, found := file.TensorInfos.Get("blk.0." + role + ".weight")
	require.True(t, found, name)
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	values := make([]float32, tensor.Dimensions[0]*tensor.Dimensions[1])
	_, err = binary.Decode(data[int(file.TensorDataStartOffset)+int(tensor.Offset)+4*expert*len(values):], binary.LittleEndian, values)
	require.NoError(t, err)
	return values
}

// digestAs rounds the values as the library does, and hashes them as quantized.py does.
func digestAs(t *testing.T, values []float32, kind quant.Type) string {
	t.Helper()
	rounded := make([]byte, kind.RowBytes(int64(len(values))))
	require.NoError(t, quant.EncodeFloats(rounded, kind, values))
	require.NoError(t, quant.Decode(values, rounded, kind))
	for i, value := range values {
		if value == 0 {
			values[i] = 0 // Without its sign.
		}
	}
	data, err := binary.Append(nil, binary.LittleEndian, values)
	require.NoError(t, err)
	return fmt.Sprintf("%.8x", sha256.Sum256(data))
}

func requireSameFile(t *testing.T, a, b *convert.Plan) {
	t.Helper()
	var files [2]bytes.Buffer
	for i, plan := range []*convert.Plan{a, b} {
		_, err := plan.Write(t.Context(), &files[i], convert.Options{Scheme: quant.SchemeF32, Threads: 1 + 2*i, Scratch: t.TempDir()})
		require.NoError(t, err)
		require.EqualValues(t, plan.OutputBytes(quant.SchemeF32), files[i].Len())
	}
	require.True(t, bytes.Equal(files[0].Bytes(), files[1].Bytes()), "the files differ")
}
