package convert_test

import (
	"bytes"
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/safetensors"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

const weights = "model.safetensors"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func with(oddities ...modeltest.Oddity) modeltest.Options {
	return modeltest.Options{Oddities: oddities}
}

func inspect(t *testing.T, source model.Source) *convert.Plan {
	t.Helper()
	plan, err := convert.Inspect(t.Context(), source)
	require.NoError(t, err)
	return plan
}

// refusal returns the faults of a source, which must have no other errors.
func refusal(t *testing.T, source model.Source, limits ...convert.Limits) []*fault.Error {
	t.Helper()
	_, err := convert.Inspect(t.Context(), source, limits...)
	faults, internal := fault.Split(err)
	require.NoError(t, internal)
	require.NotEmpty(t, faults)
	for _, f := range faults {
		require.NotEmpty(t, f.Hint, f.Message)
	}
	return faults
}

// opening is a source whose weights are opened by a function.
type opening struct {
	model.Source
	open func(name string) (io.ReadCloser, error)
}

func (o opening) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if strings.HasSuffix(name, ".safetensors") {
		return o.open(name)
	}
	return o.Source.Open(ctx, name)
}

func TestInspectDescribesTheModelWithoutItsWeights(t *testing.T) {
	dir := modeltest.Write(t, modeltest.Options{
		Shape: tiny.Shape{Layers: 1, Heads: 4, KVHeads: 2, HeadSize: 8}, Shards: 3,
		AddedTokens: append(modeltest.ChatML(), "<think>"), Oddities: []modeltest.Oddity{modeltest.Tied},
	})
	plan := inspect(t, opening{dir, func(name string) (io.ReadCloser, error) {
		t.Errorf("%s was opened", name)
		return nil, io.EOF
	}})
	n := int32(tiny.Tokens())
	require.Equal(t, model.Info{
		Architecture: "LlamaForCausalLM", ContextTokens: 4096, Layers: 1, HiddenSize: 64, Heads: 4, KVHeads: 2, HeadSize: 8,
		VocabularySize: int(n) + 3,
		Parameters:     64 * (int64(n+3) + 32 + 16 + 16 + 32 + 3*128 + 3),
		Vocabulary: model.Vocabulary{
			Controls: map[string]int32{"<s>": n - 2, "</s>": n - 1, "<|im_start|>": n, "<|im_end|>": n + 1},
			Literals: map[string]int32{"<think>": n + 2},
			Prefix:   []int32{n - 2}, Ends: []int32{n - 1, n + 1},
		},
	}, plan.Info())
	require.Empty(t, plan.Warnings())
}

func TestInspectWorksRoundOddities(t *testing.T) {
	usual := inspect(t, modeltest.Write(t, with())).Info()
	info := func(oddities ...modeltest.Oddity) model.Info {
		return inspect(t, modeltest.Write(t, with(oddities...))).Info()
	}

	require.Equal(t, usual, info(modeltest.AddsEOS, modeltest.BareNames, modeltest.Buffers, modeltest.Consolidated))
	require.Equal(t, usual, info(modeltest.Setting("architectures", nil), modeltest.Setting("rope_scaling", nil)))
	require.Len(t, info(modeltest.SeveralEnds).Vocabulary.Ends, 5)
	require.Equal(t, usual.VocabularySize+7, info(modeltest.RowsWithoutTokens).VocabularySize)

	require.Contains(t, info(modeltest.Setting("eos_token_id", []any{"7"})).Vocabulary.Ends, int32(7))
	require.Empty(t, inspect(t, modeltest.Write(t, with(modeltest.Setting("pad_token_id", -1)))).Warnings())

	tied := info(modeltest.Tied)
	require.Equal(t, tied, info(modeltest.Setting("tie_word_embeddings", true)))
	require.Equal(t, tied, info(modeltest.Setting("tie_word_embeddings", true), modeltest.Without("model.embed_tokens.weight")))

	staleIndex := modeltest.InMemory(t, modeltest.Write(t, with()))
	staleIndex["model.safetensors.index.json"] = []byte(`{"weight_map": {"a": "model-00001-of-00002.safetensors"}}`)
	require.Equal(t, usual, inspect(t, staleIndex).Info())
}

func TestInspectWarns(t *testing.T) {
	for want, options := range map[string]modeltest.Options{
		"no row for 1 of the tokenizer's added tokens, which count as plain text: [PAD]": with(modeltest.TokenWithoutRow),
		"vocab_size of 32000":       with(modeltest.Setting("vocab_size", 32000)),
		`"</s>" under eos_token_id`: with(modeltest.Setting("eos_token_id", "</s>")),
		"never run":                 with(modeltest.Setting("auto_map", map[string]string{"AutoModel": "mine.Model"})),
		"window of 100":             {Architecture: modeltest.Mistral, Oddities: []modeltest.Oddity{modeltest.Setting("sliding_window", 100)}},
	} {
		warnings := inspect(t, modeltest.Write(t, options)).Warnings()
		require.Len(t, warnings, 1)
		require.Contains(t, warnings[0], want)
	}
}

func TestMistralHasAWindowUnlessItsConfigSaysNull(t *testing.T) {
	context := func(oddities ...modeltest.Oddity) int {
		return inspect(t, modeltest.Write(t, modeltest.Options{Architecture: modeltest.Mistral, Shape: tiny.Shape{Context: 32768}, Oddities: oddities})).Info().ContextTokens
	}
	leftOut := func(c *tiny.Checkpoint) { delete(c.Config, "sliding_window") }
	nested := func(c *tiny.Checkpoint) {
		c.Config = map[string]any{"architectures": []string{"Mistral3ForConditionalGeneration"}, "text_config": c.Config}
	}
	require.Equal(t, []int{32768, 32768, 4096, 4096}, []int{context(), context(nested), context(leftOut), context(leftOut, nested)})
}

func TestInspectRefusesModels(t *testing.T) {
	set := modeltest.Setting
	extra := func(name string) modeltest.Options {
		return with(func(c *tiny.Checkpoint) { c.Tensors = append(c.Tensors, tiny.Vector(name, 64, 0)) })
	}
	of := func(a modeltest.Architecture, oddity modeltest.Oddity) modeltest.Options {
		return modeltest.Options{Architecture: a, Oddities: []modeltest.Oddity{oddity}}
	}
	for _, c := range []struct {
		code    fault.Code
		want    string
		options modeltest.Options
	}{
		{fault.UnsupportedWeights, "with GPTQ", extra("model.layers.0.mlp.up_proj.g_idx")},
		{fault.UnsupportedWeights, "with bitsandbytes", extra("model.layers.0.mlp.up_proj.weight.absmax")},
		{fault.UnsupportedArchitecture, "MambaForCausalLM is not supported", with(set("architectures", []string{"MambaForCausalLM"}))},
		{fault.UnsupportedArchitecture, "needs remote code", with(set("architectures", []string{"Mine"}), set("auto_map", map[string]any{}))},
		{fault.UnsupportedArchitecture, "MyLlamaForCausalLM needs remote code", with(set("architectures", []string{"MyLlamaForCausalLM"}), set("auto_map", map[string]any{}))},
		{fault.UnsupportedArchitecture, "DiffLlamaForCausalLM is not", with(set("architectures", []string{"DiffLlamaForCausalLM"}), set("model_type", "diffllama"))},
		{fault.UnsupportedArchitecture, "FSDPLlamaForTokenClassification is not", with(set("architectures", []string{"FSDPLlamaForTokenClassification"}))},
		{fault.InvalidModel, "does not have: base_model.model.lm_head.lora_A.weight", extra("base_model.model.lm_head.lora_A.weight")},
		{fault.UnsupportedArchitecture, "names no architecture", with(set("architectures", nil), set("model_type", nil))},
		{fault.UnsupportedArchitecture, `hidden_act to "relu"`, with(set("hidden_act", "relu"))},
		{fault.UnsupportedArchitecture, `rope scaling "longrope"`, with(set("rope_scaling", map[string]any{"type": "longrope"}))},
		{fault.UnsupportedArchitecture, "3 key-value heads", with(set("num_key_value_heads", 3))},
		{fault.UnsupportedArchitecture, "at least 6", of(modeltest.Gemma3, set("num_hidden_layers", 2))},
		{fault.UnsupportedArchitecture, "layer_types", of(modeltest.Gemma3, set("layer_types", []string{"full_attention", "full_attention"}))},
		{fault.UnsupportedArchitecture, "norm_topk_prob", of(modeltest.Qwen3MoE, set("norm_topk_prob", nil))},
		{fault.UnsupportedArchitecture, "mlp_only_layers", of(modeltest.Qwen3MoE, set("mlp_only_layers", []int{0}))},
		{fault.UnsupportedArchitecture, "to 9 experts, of only 8", of(modeltest.Mixtral, set("num_experts_per_tok", 9))},
		{fault.UnsupportedArchitecture, "no_rope_layers", with(set("architectures", []string{"SmolLM3ForCausalLM"}), set("no_rope_layers", []int{1, 0}))},
		{fault.InvalidModel, "lacks short_factor", of(modeltest.Phi3, set("rope_scaling", map[string]any{"type": "su"}))},
		{fault.InvalidModel, "needs: layers.1.mlp.experts.7.up_proj", of(modeltest.Mixtral, modeltest.Without("model.layers.1.block_sparse_moe.experts.7.w3.weight"))},
		{fault.InvalidModel, "lacks hidden_size", with(set("hidden_size", nil))},
		{fault.InvalidModel, "num_hidden_layers to 1000000", with(set("num_hidden_layers", 1e6))},
		{fault.InvalidModel, "no lm_head.weight", with(modeltest.Without("lm_head.weight"))},
		{fault.InvalidModel, "needs: layers.1.self_attn.k_proj.bias", of(modeltest.Qwen2, modeltest.Without("model.layers.1.self_attn.k_proj.bias"))},
		{fault.InvalidModel, "does not have: v_head.summary.weight", extra("v_head.summary.weight")},
		{fault.InvalidModel, "twice: norm.weight", extra("norm.weight")},
		{fault.InvalidModel, "is [128 64], not [100 64]", with(set("intermediate_size", 100))},
		{fault.InvalidModel, "only 300 rows", modeltest.Options{Shape: tiny.Shape{Vocabulary: 300}}},
		{fault.InvalidModel, "no end token", with(set("eos_token_id", nil), func(c *tiny.Checkpoint) { delete(c.Files, "tokenizer_config.json") })},
	} {
		t.Run(c.want, func(t *testing.T) {
			faults := refusal(t, modeltest.Write(t, c.options))
			require.Len(t, faults, 1)
			require.Contains(t, faults[0].Message, c.want)
			require.Equal(t, c.code, faults[0].Code)
		})
	}
}

func TestInspectRefusesFolders(t *testing.T) {
	whole := modeltest.InMemory(t, modeltest.Write(t, with()))
	rename := func(name string) func(modeltest.Memory) {
		return func(m modeltest.Memory) { m[name] = m[weights]; delete(m, weights) }
	}
	retype := func(dtype string) func(modeltest.Memory) {
		return func(m modeltest.Memory) { m[weights] = bytes.Replace(m[weights], []byte(`"BF16"`), []byte(dtype), 1) }
	}
	index := func(file string) func(modeltest.Memory) {
		return func(m modeltest.Memory) {
			m["model.safetensors.index.json"] = []byte(`{"weight_map": {"a": "model.safetensors", "b": "` + file + `"}}`)
		}
	}
	for want, spoil := range map[string]func(modeltest.Memory){
		"only an adapter":          func(m modeltest.Memory) { clear(m); m["adapter_config.json"] = []byte("{}") },
		"only as pickle":           rename("pytorch_model.bin"),
		"safetensors files, but":   rename("consolidated.safetensors"),
		"no weights":               rename("notes.txt"),
		"with FP8":                 retype(`"F8_E"`),
		"lm_head.weight (I16)":     retype(`"I16" `),
		"lacks: gone.safetensors":  index("gone.safetensors"),
		"not a file in the model":  index("../other/model.safetensors"),
		"no config.json":           func(m modeltest.Memory) { delete(m, "config.json") },
		"no tokenizer":             func(m modeltest.Memory) { delete(m, "tokenizer.json") },
		"tokenizer.json is a Git ": func(m modeltest.Memory) { m["tokenizer.json"] = []byte("version https://git-lfs.github.com/spec/v1") },
	} {
		t.Run(want, func(t *testing.T) {
			files, dir := maps.Clone(whole), t.TempDir()
			spoil(files)
			for name, data := range files {
				require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
			}
			faults := refusal(t, model.Dir(dir))
			require.Len(t, faults, 1)
			require.Contains(t, faults[0].Message, want)
			require.Equal(t, faults, refusal(t, files), "without a listing")
		})
	}
}

func TestInspectReportsEveryFaultAtOnce(t *testing.T) {
	files := modeltest.InMemory(t, modeltest.Write(t, with(modeltest.Setting("hidden_size", "wide"), modeltest.Setting("hidden_act", "relu"))))
	delete(files, "tokenizer.json")
	files[weights] = files[weights][:20]
	require.Len(t, refusal(t, files), 4)
}

func TestInspectKeepsToItsLimits(t *testing.T) {
	dir := modeltest.Write(t, modeltest.Options{Shards: 2})
	for want, limits := range map[string]convert.Limits{
		"tokenizer.json is larger": {FileBytes: 4000}, "The header of": {HeaderBytes: 100}, "in 2 files": {Shards: 1},
		"headers together": {HeaderBytes: 1800},
	} {
		for _, source := range []model.Source{dir, modeltest.InMemory(t, dir)} {
			f := refusal(t, source, limits)[0]
			require.Equal(t, fault.LimitExceeded, f.Code)
			require.Contains(t, f.Message, want)
		}
	}

	tensors := make([]safetensors.Tensor, safetensors.MaxTensors+1)
	for i := range tensors {
		tensors[i].Name = strconv.Itoa(i)
	}
	files := modeltest.InMemory(t, modeltest.Write(t, with()))
	var err error
	files[weights], err = safetensors.EncodeHeader(tensors, nil)
	require.NoError(t, err)
	require.Contains(t, refusal(t, files)[0].Message, "more than 131072 tensors")
}

type unreachable struct {
	modeltest.Memory
	err error
}

func (u unreachable) Peek(context.Context, string, int64, int64) ([]byte, error) { return nil, u.err }

func TestInspectReturnsTheSourcesErrorAlone(t *testing.T) {
	down := fault.New(fault.HubUnavailable, "The Hub is down.").Retry(0)
	_, err := convert.Inspect(t.Context(), unreachable{modeltest.Memory{}, down})
	require.Same(t, down, err)
}
