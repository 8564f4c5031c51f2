package convert_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	parser "github.com/gpustack/gguf-parser-go"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/lora"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/safetensors"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

const firstQuery = "base_model.model.model.layers.0.self_attn.q_proj"

func adapterWith(t *testing.T, oddities ...modeltest.Oddity) model.Dir {
	t.Helper()
	return modeltest.WriteAdapter(t, modeltest.AdapterOptions{Base: "acme/base", Oddities: oddities})
}

func adding(tensors ...tiny.Tensor) modeltest.Oddity {
	return func(c *tiny.Checkpoint) { c.Tensors = append(c.Tensors, tensors...) }
}

func mergeError(t *testing.T, adapter, base model.Source) error {
	t.Helper()
	a, err := convert.ReadAdapter(t.Context(), adapter)
	if err != nil {
		return err
	}
	_, err = a.Inspect(t.Context(), base)
	return err
}

func written(t *testing.T, plan *convert.Plan) []byte {
	t.Helper()
	var file bytes.Buffer
	_, err := plan.Write(t.Context(), &file, convert.Options{Scheme: quant.SchemeF16})
	require.NoError(t, err)
	return file.Bytes()
}

func storedFloats(t *testing.T, file []byte, name string) []float32 {
	t.Helper()
	header, err := safetensors.Parse(file)
	require.NoError(t, err)
	entry := header.Tensors[slices.IndexFunc(header.Tensors, func(t safetensors.Tensor) bool { return t.Name == name })]
	values, err := safetensors.ReadFunc(func(t *safetensors.Tensor) ([]byte, error) { return file[t.Offset:][:t.Bytes], nil }).Floats(&entry)
	require.NoError(t, err)
	return values
}

func convertedFloats(t *testing.T, plan *convert.Plan, name string) []float32 {
	t.Helper()
	path, _, _ := modeltest.WritePlan(t, plan, quant.SchemeF32)
	parsed, err := parser.ParseGGUFFile(path)
	require.NoError(t, err)
	target, found := parsed.TensorInfos.Get(name)
	require.True(t, found)
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	values := make([]float32, target.Elements())
	require.NoError(t, quant.Decode(values, file[parsed.TensorDataStartOffset+int64(target.Offset):][:4*len(values)], quant.F32))
	return values
}

// PEFT's adapters in package agreement are of one chunk. This matrix has several, and interleaved heads.
func TestAnAdapterReachesEveryRowOfALargeMatrix(t *testing.T) {
	const n, rank = 768, 3
	options := modeltest.Options{Shape: large}
	base := modeltest.InMemory(t, modeltest.Write(t, options))
	adapter := modeltest.InMemory(t, modeltest.WriteAdapter(t, modeltest.AdapterOptions{For: options, Rank: rank, Oddities: []modeltest.Oddity{modeltest.Setting("lora_alpha", 2*rank)}}))
	w := storedFloats(t, base[weights], "model.layers.0.self_attn.q_proj.weight")
	a, b := storedFloats(t, adapter[lora.WeightsFile], firstQuery+".lora_A.weight"), storedFloats(t, adapter[lora.WeightsFile], firstQuery+".lora_B.weight")

	for i, got := range convertedFloats(t, modeltest.Merged(t, adapter, base), "blk.0.attn_q.weight") {
		row, column := i/n/64*64+i/n%2*32+i/n%64/2, i%n
		want := w[row*n+column]
		for k := range rank {
			want += float32(2 * b[row*rank+k] * a[k*n+column])
		}
		if got != want {
			require.Equal(t, want, got, "row %d, column %d", row, column)
		}
	}
}

func TestAnAdapterOnSingleExperts(t *testing.T) {
	options := modeltest.Options{Architecture: modeltest.Qwen3MoE, Experts: 3, Shape: tiny.Shape{Layers: 1}, Shards: 3}
	base := modeltest.InMemory(t, modeltest.Write(t, options))
	onlySecond := func(c *tiny.Checkpoint) {
		c.Tensors = slices.DeleteFunc(c.Tensors, func(t tiny.Tensor) bool { return !strings.Contains(t.Name, "experts.1.up_proj") })
	}
	adapter := modeltest.InMemory(t, modeltest.WriteAdapter(t, modeltest.AdapterOptions{For: options, Oddities: []modeltest.Oddity{onlySecond}}))
	const name = "blk.0.ffn_up_exps.weight"
	before, after := convertedFloats(t, inspect(t, base), name), convertedFloats(t, modeltest.Merged(t, adapter, base), name)
	size := len(before) / 3
	for expert := range 3 {
		require.Equal(t, expert != 1, slices.Equal(before[expert*size:][:size], after[expert*size:][:size]), expert)
	}
}

func TestAnAdaptersNamesMayKeepTheirWrappers(t *testing.T) {
	base := modeltest.Write(t, with())
	usual := written(t, modeltest.Merged(t, adapterWith(t), base))
	require.NotEqual(t, written(t, inspect(t, base)), usual)
	for _, change := range [][2]string{{".weight", ".default.weight"}, {"base_model.model.", ""}, {"base_model.model.", "module.base_model.model._orig_mod."}} {
		adapter := adapterWith(t, func(c *tiny.Checkpoint) {
			for i, tensor := range c.Tensors {
				c.Tensors[i].Name = strings.Replace(tensor.Name, change[0], change[1], 1)
			}
		})
		require.True(t, bytes.Equal(usual, written(t, modeltest.Merged(t, adapter, base))), change)
	}
}

func TestAnAdaptersOwnFilesGoBeforeThoseOfItsBase(t *testing.T) {
	base := modeltest.Write(t, with(modeltest.ChatMLTemplate))
	require.Contains(t, modeltest.Merged(t, adapterWith(t), base).ChatTemplate().Source, "<|im_start|>")

	plan := modeltest.Merged(t, adapterWith(t, func(c *tiny.Checkpoint) {
		c.Files["chat_template.jinja"] = []byte("{{ messages }}")
		c.Files["generation_config.json"] = map[string]any{"eos_token_id": 7}
	}), base)
	require.Equal(t, "{{ messages }}", plan.ChatTemplate().Source)
	require.Contains(t, plan.Info().Vocabulary.Ends, int32(7))
	require.True(t, bytes.Contains(written(t, plan), []byte("{{ messages }}")), "the file holds its template")
}

func TestAnAdapterBesideWeightsIsNeverIgnoredInSilence(t *testing.T) {
	base, adapter, both := modeltest.Write(t, with()), adapterWith(t), t.TempDir()
	require.NoError(t, os.CopyFS(both, os.DirFS(string(base))))
	require.NoError(t, os.CopyFS(both, os.DirFS(string(adapter))))
	require.Equal(t, []string{"The adapter beside the weights is not merged into them."}, inspect(t, model.Dir(both)).Warnings())

	for _, source := range []model.Source{model.Dir(both), modeltest.InMemory(t, model.Dir(both))} {
		a, err := convert.ReadAdapter(t.Context(), source)
		require.NoError(t, err)
		plan, err := a.Inspect(t.Context(), source)
		require.NoError(t, err)
		require.True(t, bytes.Equal(written(t, modeltest.Merged(t, adapter, base)), written(t, plan)))
	}
	none, err := convert.ReadAdapter(t.Context(), base)
	require.NoError(t, err)
	require.Nil(t, none)
}

func TestAdaptersThatAreRefused(t *testing.T) {
	set := modeltest.Setting
	embedding := "base_model.model.model.embed_tokens."
	for _, c := range []struct {
		code    fault.Code
		want    string
		adapter modeltest.Oddity
		base    modeltest.Options
	}{
		{fault.UnsupportedWeights, "of the kind IA3", set("peft_type", "IA3"), with()},
		{fault.UnsupportedWeights, `started with "pissa_niter_4"`, set("init_lora_weights", "pissa_niter_4"), with()},
		{fault.UnsupportedWeights, "sets layer_replication", set("layer_replication", [][]int{{0, 2}}), with()},
		{fault.UnsupportedWeights, "cannot be matched", set("alpha_pattern", map[string]int{"(?!v)_proj": 2}), with()},
		{fault.UnsupportedWeights, "cannot be matched", set("alpha_pattern", map[string]int{"a{999}": 2}), with()},
		{fault.UnsupportedWeights, "(target_parameters)", adding(tiny.Matrix("base_model.model.model.layers.0.mlp.experts.base_layer.lora_A.weight", 8, 64)), with()},
		{fault.UnsupportedWeights, "DoRA on the embedding", adding(
			tiny.Matrix(embedding+"lora_embedding_A", 4, tiny.Tokens()), tiny.Matrix(embedding+"lora_embedding_B", 64, 4), tiny.Vector(embedding+"lora_magnitude_vector", 64, 1),
		), with()},
		{fault.UnsupportedArchitecture, "task TOKEN_CLS", set("task_type", "TOKEN_CLS"), with()},
		{fault.InvalidModel, `unexpected string under "r"`, set("r", "four"), with()},
		{fault.InvalidModel, "the rank 8, but", set("r", 8), with()},
		{fault.InvalidModel, "use_dora to true", set("use_dora", true), with()},
		{fault.InvalidModel, "only lora_A for", modeltest.Without(firstQuery + ".lora_B.weight"), with()},
		{fault.InvalidModel, "holds no tensors", func(c *tiny.Checkpoint) { c.Tensors = nil }, with()},
		{fault.InvalidModel, "is empty", func(c *tiny.Checkpoint) { c.Tensors[0].Shape = []int{0} }, with()},
		{fault.InvalidModel, "needs: score.weight", set("task_type", "SEQ_CLS"), with()},
		{fault.InvalidModel, "outside the", func(c *tiny.Checkpoint) {
			c.Config["trainable_token_indices"] = []int{1 << 20}
			adding(tiny.Matrix(embedding+"token_adapter.trainable_tokens_delta", 1, 64))(c)
		}, with()},
		{fault.InvalidModel, fmt.Sprintf("has %d rows, not 999", tiny.Tokens()), adding(tiny.Matrix(embedding+"weight", 999, 64)), with()},
		{fault.InvalidModel, "does not fit its base: the base has no model.layers.1.", set("r", 4), modeltest.Options{Shape: tiny.Shape{Layers: 1}}},
		{fault.InvalidModel, "lora_B.weight is [64 4], not [32 4]", set("r", 4), modeltest.Options{Shape: tiny.Shape{Hidden: 32}}},
		{fault.InvalidModel, "base cannot be used. config.json lacks hidden_size", set("r", 4), with(set("hidden_size", nil))},
		{fault.UnsupportedWeights, "original as the base: acme/whole", set("r", 4), with(
			set("_name_or_path", "acme/whole"), set("quantization_config", map[string]any{"quant_method": "bitsandbytes"}), adding(tiny.Vector("lm_head.weight.absmax", 4, 0)),
		)},
	} {
		t.Run(c.want, func(t *testing.T) {
			faults, internal := fault.Split(mergeError(t, adapterWith(t, c.adapter), modeltest.Write(t, c.base)))
			require.NoError(t, internal)
			require.Len(t, faults, 1)
			require.ErrorContains(t, faults[0], c.want)
			require.Equal(t, c.code, faults[0].Code)
			require.NotEmpty(t, faults[0].Hint)
		})
	}
}

func TestACorruptAdapterIsBlamedOnItsDownload(t *testing.T) {
	files := modeltest.InMemory(t, adapterWith(t))
	corrupt := fault.New(fault.DownloadCorrupt, "The hash is wrong.").Retry(0)
	write := func(end error) error {
		plan := modeltest.Merged(t, opening{files, func(name string) (io.ReadCloser, error) {
			data := slices.Clone(files[name])
			copy(data[len(data)-4:], "\xff\xff\xff\x7f")
			return io.NopCloser(io.MultiReader(bytes.NewReader(data), iotest.ErrReader(end))), nil
		}}, modeltest.Write(t, with()))
		_, err := plan.Write(t.Context(), io.Discard, convert.Options{})
		return err
	}
	require.Same(t, corrupt, write(corrupt))
	require.ErrorContains(t, write(io.EOF), "with the adapter merged, holds NaN")
}

// FuzzAdapter checks that any config and table of tensors give either faults or a file of the promised size.
func FuzzAdapter(f *testing.F) {
	options := modeltest.Options{Shape: tiny.Shape{Layers: 1, Hidden: 8, Context: 8}, Oddities: []modeltest.Oddity{modeltest.Tied}}
	base := modeltest.InMemory(f, modeltest.Write(f, options))
	adapter := modeltest.InMemory(f, modeltest.WriteAdapter(f, modeltest.AdapterOptions{For: options, Oddities: []modeltest.Oddity{
		modeltest.Setting("trainable_token_indices", []int{3}), modeltest.Setting("alpha_pattern", map[string]int{"q_proj": 2}),
		adding(tiny.Matrix("embed_tokens.token_adapter.trainable_tokens_delta", 1, 8), tiny.Matrix("lm_head.modules_to_save.weight", tiny.Tokens(), 8)),
	}}))
	table, data := splitTable(adapter[lora.WeightsFile])
	f.Add(adapter[lora.ConfigFile], table)
	f.Fuzz(func(t *testing.T, config, table []byte) {
		files := maps.Clone(adapter)
		files[lora.ConfigFile], files[lora.WeightsFile] = config, joinTable(table, data)
		var plan *convert.Plan
		a, err := convert.ReadAdapter(t.Context(), files)
		if a != nil {
			plan, err = a.Inspect(t.Context(), base)
		}
		if plan != nil || err != nil {
			requireFaultsOrItsFile(t, plan, err)
		}
	})
}
