package convert_test

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/safetensors"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

// packedByLibraries holds the checkpoints whose weights package agreement compares with those of their libraries.
const packedByLibraries = "../agreement/testdata/quantized"

func packed(tb testing.TB, name string) modeltest.Memory {
	tb.Helper()
	return modeltest.InMemory(tb, model.Dir(filepath.Join(packedByLibraries, name)))
}

// stored is a tensor with its data.
type stored struct {
	safetensors.Tensor
	data []byte
}

// rewrite returns the files with other tensors in their one shard.
func rewrite(t *testing.T, files modeltest.Memory, edit func([]stored) []stored) modeltest.Memory {
	t.Helper()
	header, err := safetensors.Parse(files[weights])
	require.NoError(t, err)
	var tensors []stored
	for _, entry := range header.Tensors {
		tensors = append(tensors, stored{entry, slices.Clone(files[weights][entry.Offset:][:entry.Bytes])})
	}
	var entries []safetensors.Tensor
	var data []byte
	for _, tensor := range edit(tensors) {
		tensor.Bytes = int64(len(tensor.data))
		entries, data = append(entries, tensor.Tensor), append(data, tensor.data...)
	}
	table, err := safetensors.EncodeHeader(entries, nil)
	require.NoError(t, err)
	files = maps.Clone(files)
	files[weights] = append(table, data...)
	return files
}

func TestQuantizedPiecesMayComeInAnyOrder(t *testing.T) {
	for _, name := range []string{"gptq-4-reordered-experts", "awq", "compressed-w4a16-asymmetric", "compressed-w8a8", "fp8-blocks-experts"} {
		files := packed(t, name)
		reversed := rewrite(t, files, func(tensors []stored) []stored { slices.Reverse(tensors); return tensors })
		const matrix = "blk.0.attn_output.weight"
		require.Equal(t, convertedFloats(t, inspect(t, files), matrix), convertedFloats(t, inspect(t, reversed), matrix), name)
	}
}

// The libraries' matrices are of one chunk. Laid side by side many times, they must give their rows as often.
func TestALargeQuantizedMatrixIsCutAtWholeRows(t *testing.T) {
	const times = 101
	for name, byColumn := range map[string]bool{"gptq-4": true, "awq": true, "compressed-w4a16-asymmetric": false, "compressed-fp8-rows": false} {
		files := packed(t, name)
		want := slices.Repeat(convertedFloats(t, inspect(t, files), "blk.0.ffn_up.weight"), times)
		files = rewrite(t, files, func(tensors []stored) []stored {
			for _, tensor := range tensors {
				// The output is the one matrix that may have any number of rows.
				_, part, found := strings.Cut(tensor.Name, ".up_proj.")
				if !found {
					continue
				}
				tensor.Name, tensor.Shape = "lm_head."+part, slices.Clone(tensor.Shape)
				switch rows := slices.Collect(slices.Chunk(tensor.data, len(tensor.data)/int(tensor.Shape[0]))); {
				case len(tensor.Shape) == 1:
				case byColumn:
					tensor.data, tensor.Shape[1] = nil, times*tensor.Shape[1]
					for _, row := range rows {
						tensor.data = append(tensor.data, bytes.Repeat(row, times)...)
					}
				default:
					tensor.data, tensor.Shape[0] = bytes.Repeat(tensor.data, times), times*tensor.Shape[0]
				}
				tensors = append(tensors, tensor)
			}
			return slices.DeleteFunc(tensors, func(tensor stored) bool { return strings.Contains(tensor.Name, "embed_tokens") })
		})
		require.True(t, slices.Equal(want, convertedFloats(t, inspect(t, files), "token_embd.weight")), name)
	}
}

func TestAnAdapterIsMergedIntoDecodedWeights(t *testing.T) {
	base := packed(t, "awq")
	adapter := adapterWith(t, func(c *tiny.Checkpoint) {
		c.Tensors = []tiny.Tensor{{Name: firstQuery + ".lora_A.weight", Shape: []int{4, 32}, Mean: 0.5}, {Name: firstQuery + ".lora_B.weight", Shape: []int{64, 4}, Mean: 0.5}}
	})
	want := convertedFloats(t, inspect(t, base), "blk.0.attn_q.weight")
	for i := range want {
		want[i]++
	}
	require.InDeltaSlice(t, want, convertedFloats(t, modeltest.Merged(t, adapter, base), "blk.0.attn_q.weight"), 1e-6)
}

func TestTheZeroBiasesOfAutoGPTQAreDropped(t *testing.T) {
	files := packed(t, "gptq-4")
	biased := rewrite(t, files, func(tensors []stored) []stored {
		return append(tensors, stored{safetensors.Tensor{Name: "model.layers.0.mlp.down_proj.bias", DType: "F16", Shape: []int64{32}}, make([]byte, 64)})
	})
	require.True(t, bytes.Equal(written(t, inspect(t, files)), written(t, inspect(t, biased))))
}

func TestQuantizedFormsThatAreRefused(t *testing.T) {
	setting := func(name, key string, value any) modeltest.Memory {
		files := packed(t, name)
		var config map[string]any
		require.NoError(t, json.Unmarshal(files["config.json"], &config))
		if key == "" {
			delete(config, "quantization_config")
		} else {
			config["quantization_config"].(map[string]any)[key] = value
		}
		var err error
		files["config.json"], err = json.Marshal(config)
		require.NoError(t, err)
		return files
	}
	spoiled := func(name, suffix string, spoil func(*stored)) modeltest.Memory {
		return rewrite(t, packed(t, name), func(tensors []stored) []stored {
			spoil(&tensors[slices.IndexFunc(tensors, func(tensor stored) bool { return strings.HasSuffix(tensor.Name, "down_proj."+suffix) })])
			return slices.DeleteFunc(tensors, func(tensor stored) bool { return tensor.data == nil })
		})
	}
	remove := func(tensor *stored) { tensor.data = nil }
	for want, files := range map[string]modeltest.Memory{
		`AWQ, and its version "gemv"`:              setting("awq", "version", "GEMV"),
		`GPTQ, and its format "marlin"`:            setting("gptq-4", "checkpoint_format", "marlin"),
		`its format "nvfp4-pack-quantized"`:        setting("compressed-w4a16", "format", "nvfp4-pack-quantized"),
		"its transform_config":                     setting("compressed-w4a16", "transform_config", map[string]any{"config_groups": 1}),
		"with hqq, in a form":                      setting("compressed-w8a8", "quant_method", "hqq"),
		"GPTQ, but config.json does not say how":   setting("gptq-4", "", nil),
		"down_proj has no scales":                  spoiled("compressed-fp8-rows", "weight_scale", remove),
		"down_proj has no zero points":             spoiled("awq", "qzeros", remove),
		"down_proj has no matrix":                  spoiled("gptq-4", "qweight", remove),
		"has I32 [32 12] where it needs I32 [12 1": spoiled("gptq-4", "qweight", func(tensor *stored) { slices.Reverse(tensor.Shape) }),
		"has 4 bytes where":                        spoiled("awq", "qweight", func(tensor *stored) { tensor.data = tensor.data[:4] }),
		"has [3 64] scales for 32 by 96":           spoiled("compressed-w4a16", "weight_scale", func(tensor *stored) { tensor.Shape = []int64{3, 64} }),
	} {
		faults := refusal(t, files)
		require.Len(t, faults, 1, want)
		require.Contains(t, faults[0].Message, want)
	}

	plan := inspect(t, spoiled("gptq-4", "g_idx", func(tensor *stored) { tensor.data[1] = 1 }))
	_, err := plan.Write(t.Context(), io.Discard, convert.Options{})
	require.ErrorContains(t, err, "g_idx names a group that has no scale")
}

// FuzzQuantized checks that any config and table of tensors give either faults or a file of the promised size.
func FuzzQuantized(f *testing.F) {
	entries, err := os.ReadDir(packedByLibraries)
	require.NoError(f, err)
	var models []modeltest.Memory
	for i, entry := range entries {
		files := packed(f, entry.Name())
		table, data := splitTable(files[weights])
		f.Add(uint8(i), files["config.json"], table)
		files[weights] = data
		models = append(models, files)
	}
	f.Fuzz(func(t *testing.T, which uint8, config, table []byte) {
		files := maps.Clone(models[int(which)%len(models)])
		files["config.json"], files[weights] = config, joinTable(table, files[weights])
		requireFaultsOrAFile(t, files)
	})
}
