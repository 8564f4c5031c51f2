package repack_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/gguf"
	"github.com/tiltyard/tiltyard/internal/model/gguf/gguftest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/repack"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

type edit = func(*gguftest.Model)

func converted(tb testing.TB, options modeltest.Options, scheme quant.Scheme) (*gguftest.Model, model.Info) {
	tb.Helper()
	path, info, _ := modeltest.Convert(tb, modeltest.Write(tb, options), scheme)
	return gguftest.Load(tb, path), info
}

func llama(tb testing.TB) *gguftest.Model {
	tb.Helper()
	m, _ := converted(tb, modeltest.Options{AddedTokens: modeltest.ChatML()}, quant.SchemeQ8)
	return m
}

func filesOf(source modeltest.Memory) (files []model.File) {
	for _, name := range slices.Sorted(maps.Keys(source)) {
		files = append(files, model.File{Name: name, Size: int64(len(source[name]))})
	}
	return files
}

func inspect(tb testing.TB, source modeltest.Memory) (*repack.Plan, error) {
	tb.Helper()
	return repack.Inspect(tb.Context(), source, filesOf(source), convert.Limits{})
}

func planOf(tb testing.TB, m *gguftest.Model) *repack.Plan {
	tb.Helper()
	plan, err := inspect(tb, modeltest.Memory{"m.gguf": m.Bytes()})
	require.NoError(tb, err)
	return plan
}

func write(tb testing.TB, plan *repack.Plan, scheme quant.Scheme) []byte {
	tb.Helper()
	var file bytes.Buffer
	var last convert.Progress
	_, err := plan.Write(tb.Context(), &file, convert.Options{Scheme: scheme, Progress: func(p convert.Progress) { last = p }})
	require.NoError(tb, err)
	require.Equal(tb, plan.OutputBytes(scheme), int64(file.Len()))
	require.Equal(tb, []int64{plan.SourceBytes(), int64(last.TotalTensors)}, []int64{last.SourceBytes, int64(last.Tensors)})
	return file.Bytes()
}

func set(key string, value any) edit { return func(m *gguftest.Model) { m.Metadata[key] = value } }
func unset(key string) edit          { return func(m *gguftest.Model) { delete(m.Metadata, key) } }

func TestAModelIsDescribedAsItsSafetensorsAre(t *testing.T) {
	for _, architecture := range []modeltest.Architecture{modeltest.Llama, modeltest.Qwen2, modeltest.Qwen3, modeltest.Gemma3, modeltest.GPT2} {
		m, want := converted(t, modeltest.Options{Architecture: architecture, AddedTokens: modeltest.ChatML()}, quant.SchemeQ8)
		plan := planOf(t, m)
		assert.Equal(t, want, plan.Info(), architecture)
		assert.Empty(t, plan.Warnings())
		assert.Equal(t, m.Tensors, gguftest.Parse(t, write(t, plan, "")).Tensors)
	}
}

func TestOnlyWhatWasCheckedReachesTheNewFile(t *testing.T) {
	m := llama(t)
	want := write(t, planOf(t, m), "")
	maps.Copy(m.Metadata, gguf.Metadata{
		"general.name": "Mine", "general.alignment": uint32(32), "quantize.imatrix.file": "/home/me/imatrix.dat", "general.sampling.top_k": int32(1),
		"tokenizer.ggml.precompiled_charsmap": []uint8{1}, "tokenizer.ggml.fim_pad_token_id": uint32(5), "adapter.type": "lora", "llama.no key": true,
	})
	assert.True(t, bytes.Equal(want, write(t, planOf(t, m), "")))

	split, err := inspect(t, m.Split("m", 3))
	require.NoError(t, err)
	assert.True(t, bytes.Equal(want, write(t, split, "")), "a split model gives the same file")
}

func TestTheChatTemplateCounts(t *testing.T) {
	const template = "{{ bos_token }}{% for m in messages %}<|im_start|>{{ m.content }}<|im_end|>{% endfor %}"
	m := llama(t)
	m.Metadata["tokenizer.chat_template"] = template
	// Older converters left a fine-tune's turn markers as ordinary tokens.
	kinds := m.Metadata["tokenizer.ggml.token_type"].([]int32)
	start := slices.Index(m.Metadata["tokenizer.ggml.tokens"].([]string), "<|im_start|>")
	kinds[start] = 1
	plan := planOf(t, m)
	assert.Equal(t, []string{template, "<s>", "m.gguf"}, []string{plan.ChatTemplate().Source, plan.ChatTemplate().Tokens["bos_token"], plan.ChatTemplate().File})
	assert.Equal(t, int32(start), plan.Info().Vocabulary.Controls["<|im_start|>"])
	assert.Equal(t, template, gguftest.Parse(t, write(t, plan, "")).Metadata["tokenizer.chat_template"])
}

func TestFloatsAreQuantizedAsSafetensorsAreAndNothingIsRoundedTwice(t *testing.T) {
	options := modeltest.Options{Shape: tiny.Shape{Hidden: 256, FeedForward: 288, Heads: 4}}
	floats, _ := converted(t, options, quant.SchemeF32)
	plan := planOf(t, floats)
	own, err := plan.Scheme("")
	require.NoError(t, err)
	assert.Equal(t, repack.Original, own)
	for _, scheme := range quant.Schemes() {
		want, _ := converted(t, options, scheme)
		got := gguftest.Parse(t, write(t, plan, scheme))
		assert.True(t, assert.ObjectsAreEqual(want.Tensors, got.Tensors), scheme)
		own, err := planOf(t, got).Scheme("")
		require.NoError(t, err)
		assert.Equal(t, scheme, own)
	}
	_, err = planOf(t, llama(t)).Scheme(quant.SchemeQ4KM)
	require.ErrorContains(t, err, "m.gguf is quantized already")
}

func TestOdditiesAreWorkedRound(t *testing.T) {
	m := llama(t)
	norm := m.Tensor("output_norm.weight")
	halves := make([]byte, len(norm.Data)/2)
	require.NoError(t, quant.Encode(halves, quant.F16, norm.Data, quant.F32))
	norm.Type, norm.Data = quant.F16, halves
	tokens := m.Metadata["tokenizer.ggml.tokens"].([]string)
	tokens[slices.Index(tokens, "<|im_start|>")] = "<s>"
	delete(m.Metadata, "tokenizer.ggml.pre")
	maps.Copy(m.Metadata, gguf.Metadata{"tokenizer.ggml.padding_token_id": uint32(1 << 30), "llama.attention.sliding_window": uint32(512)})

	plan := planOf(t, m)
	assert.Len(t, plan.Warnings(), 3)
	assert.Equal(t, 512, plan.Info().ContextTokens)
	got := gguftest.Parse(t, write(t, plan, ""))
	assert.Equal(t, quant.F32, got.Tensor("output_norm.weight").Type)
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(got.Metadata["tokenizer.ggml.tokens"].([]string)))), len(tokens), "the engine aborts on a repeat")
}

func TestWhatTheBuiltInEngineLacksIsNamed(t *testing.T) {
	for want, change := range map[string]edit{
		"":                         func(m *gguftest.Model) { m.Rename("mistral3") },
		"the architecture granite": (*gguftest.Model).AsGranite,
		"the pre-tokenizer qwen35": set("tokenizer.ggml.pre", "qwen35"),
		"the tensor type NVFP4":    func(m *gguftest.Model) { m.Tensor("output.weight").Type = 40 },
		"the architecture lfm2": func(m *gguftest.Model) {
			m.Rename("lfm2")
			m.Metadata["lfm2.attention.head_count_kv"] = []int32{0, 1}
		},
	} {
		m := llama(t)
		change(m)
		info := planOf(t, m).Info()
		assert.Equal(t, want, info.NeedsLlamaServer)
		assert.Positive(t, info.KVHeads*info.HeadSize*info.Layers, "memory is estimated from these")
	}
}

func TestAFaultyModelIsRefusedFromItsHeader(t *testing.T) {
	sound := llama(t).Bytes()
	foreign := func(change edit) edit {
		return func(m *gguftest.Model) {
			m.AsGranite()
			change(m)
		}
	}
	for want, change := range map[string]edit{
		"names no architecture":              unset("general.architecture"),
		"is an adapter":                      set("general.type", "adapter"),
		"(its architecture is nomic-bert)":   func(m *gguftest.Model) { m.Rename("nomic-bert") },
		"is no causal language model":        set("llama.pooling_type", uint32(3)),
		"llama.block_count is missing":       unset("llama.block_count"),
		"is 513, outside 1 to 512":           set("llama.block_count", uint32(513)),
		"has the type int64, not uint32":     set("llama.context_length", int64(4096)),
		"rms_epsilon is missing":             unset("llama.attention.layer_norm_rms_epsilon"),
		"freq_base is NaN":                   set("llama.rope.freq_base", float32(math.NaN())),
		"scaling.type is none of":            set("llama.rope.scaling.type", "dynamic"),
		"expert_used_count is 0":             set("llama.expert_count", uint32(8)),
		"expert_used_count is 2":             set("llama.expert_used_count", uint32(2)),
		"on 0 key-value heads":               set("llama.attention.head_count_kv", uint32(0)),
		"rotary positions on 2 of":           set("llama.rope.dimension_count", uint32(2)),
		"needs: blk.1.attn_q.weight.":        func(m *gguftest.Model) { m.Tensor("blk.1.attn_q.weight").Name = "blk.2.attn_q.weight" },
		`does not have: "blk.1.attn_k.`:      set("llama.block_count", uint32(1)),
		"blk.0.ffn_up.weight is [32 1], not": func(m *gguftest.Model) { m.Tensor("blk.0.ffn_up.weight").Shape = []int64{32, 1} },
		"output_norm.weight (Q8_0)":          func(m *gguftest.Model) { m.Tensor("output_norm.weight").Type = quant.Q8_0 },
		`"output.weight" twice`:              func(m *gguftest.Model) { m.Tensors = append(m.Tensors, m.Tensor("output.weight")) },
		"no matrix token_embd.weight":        func(m *gguftest.Model) { m.Tensor("token_embd.weight").Name = "wte" },
		"no model of 1 layers has":           foreign(set("granite.block_count", uint32(1))),
		"output.weight is [32 1], not":       foreign(func(m *gguftest.Model) { m.Tensor("output.weight").Shape = []int64{32, 1} }),
		"part 1 of 2 by its header":          set("split.count", uint16(2)),
		`of the kind "t5"`:                   set("tokenizer.ggml.model", "t5"),
		"has 2 tokens, but the embedding":    set("tokenizer.ggml.tokens", []string{"a", "b"}),
		"but 1 token types":                  set("tokenizer.ggml.token_type", []int32{1}),
		"but 1 scores":                       set("tokenizer.ggml.scores", []float32{1}),
		"has the type []uint8, not []int32":  set("tokenizer.ggml.token_type", []uint8{1}),
		"has the type 9":                     func(m *gguftest.Model) { m.Metadata["tokenizer.ggml.token_type"].([]int32)[0] = 9 },
		"does not join two tokens":           set("tokenizer.ggml.merges", []string{"no such"}),
		"no token for the byte <0x00>": func(m *gguftest.Model) {
			m.Metadata["tokenizer.ggml.model"] = "llama"
			m.Metadata["tokenizer.ggml.scores"] = make([]float32, len(m.Metadata["tokenizer.ggml.tokens"].([]string)))
		},
	} {
		m := gguftest.Parse(t, sound)
		change(m)
		_, err := inspect(t, modeltest.Memory{"m.gguf": m.Bytes()})
		require.ErrorContains(t, err, want)
		_, internal := fault.Split(err)
		require.NoError(t, internal, want)
	}

	for want, data := range map[string][]byte{
		"is a Git LFS pointer":          []byte("version https://git-lfs.github.com/spec/v1\n"),
		"it is no GGUF file":            []byte("<!DOCTYPE html>"),
		"it ends within its header":     sound[:100],
		"bytes where its header lists ": sound[:len(sound)-100],
	} {
		_, err := inspect(t, modeltest.Memory{"m.gguf": data})
		require.ErrorContains(t, err, want)
	}
	source := modeltest.Memory{"m.gguf": sound}
	_, err := repack.Inspect(t.Context(), source, filesOf(source), convert.Limits{FileBytes: 1000})
	require.ErrorContains(t, err, "--max-model-file")
}

func TestPartsMustBelongTogether(t *testing.T) {
	const second, third = "m-00002-of-00003.gguf", "m-00003-of-00003.gguf"
	m := llama(t)
	swapped := modeltest.Memory(m.Split("m", 3))
	swapped[second], swapped[third] = swapped[third], swapped[second]
	_, err := inspect(t, swapped)
	require.ErrorContains(t, err, "part 3 of 3 by its header, but part 2 of 3 by its name")

	mixed := modeltest.Memory(m.Split("m", 3))
	last := gguftest.Parse(t, mixed[third])
	last.Tensors = last.Tensors[1:]
	mixed[third] = last.Bytes()
	_, err = inspect(t, mixed)
	require.ErrorContains(t, err, "Take all the parts from one split")
}

// corrupted reports a wrong hash at the end of each file.
type corrupted struct{ modeltest.Memory }

var errHash = errors.New("the hash differs")

func (c corrupted) Open(_ context.Context, name string) (io.ReadCloser, error) {
	return io.NopCloser(io.MultiReader(bytes.NewReader(c.Memory[name]), iotest.ErrReader(errHash))), nil
}

func TestFaultsInTheWeightsShowWhileWriting(t *testing.T) {
	writeFrom := func(source model.Source, then func()) error {
		plan, err := repack.Inspect(t.Context(), source, []model.File{{Name: "m.gguf", Size: -1}}, convert.Limits{})
		require.NoError(t, err)
		then()
		_, err = plan.Write(t.Context(), io.Discard, convert.Options{})
		return err
	}
	for name, poison := range map[string]func([]byte){
		"blk.1.ffn_up.weight": func(data []byte) { binary.LittleEndian.PutUint16(data[len(data)-34:], 0x7E00) },
		"output_norm.weight":  func(data []byte) { binary.LittleEndian.PutUint32(data[8:], math.Float32bits(float32(math.Inf(1)))) },
	} {
		m := llama(t)
		poison(m.Tensor(name).Data)
		source := modeltest.Memory{"m.gguf": m.Bytes()}
		require.ErrorContains(t, writeFrom(source, func() {}), name+" holds NaN or infinite weights")
		require.ErrorIs(t, writeFrom(corrupted{source}, func() {}), errHash, "a bad download is not the model's fault")
	}

	sound := llama(t).Bytes()
	require.ErrorContains(t, writeFrom(modeltest.Memory{"m.gguf": sound[:len(sound)-100]}, func() {}), "ends before the tensors")
	require.ErrorContains(t, writeFrom(modeltest.Memory{"m.gguf": sound}, func() { sound[40]++ }), "has changed since it was inspected")
}

// FuzzInspect demands of any header a fault for the user or else a file that passes inspection itself.
func FuzzInspect(f *testing.F) {
	shape := tiny.Shape{Layers: 1, Hidden: 32, FeedForward: 32, Heads: 2, Context: 16}
	var weights []byte
	for _, architecture := range []modeltest.Architecture{modeltest.Llama, modeltest.Qwen3, modeltest.GPT2} {
		m, _ := converted(f, modeltest.Options{Architecture: architecture, Shape: shape}, quant.SchemeQ8)
		// A vocabulary of a few tokens leaves the fuzzer's changes to the keys and the tensors.
		maps.Copy(m.Metadata, gguf.Metadata{
			"tokenizer.ggml.tokens": []string{"a", "b", "ab", "</s>"}, "tokenizer.ggml.token_type": []int32{1, 1, 1, 3}, "tokenizer.ggml.merges": []string{"a b"},
			"tokenizer.ggml.eos_token_id": uint32(3), "tokenizer.chat_template": "{{ eos_token }}",
		})
		for _, t := range m.Tensors {
			if t.Name == "token_embd.weight" || t.Name == "output.weight" {
				t.Shape[1] = 4
			}
		}
		if architecture == modeltest.Qwen3 {
			m.Rename("other")
		}
		whole := m.Bytes()
		planOf(f, m)
		header, err := gguf.Read(bytes.NewReader(whole), math.MaxInt64)
		require.NoError(f, err)
		f.Add(whole[:header.HeaderBytes])
		weights = make([]byte, max(len(weights), len(whole)))
	}
	f.Fuzz(func(t *testing.T, header []byte) {
		plan, err := inspect(t, modeltest.Memory{"m.gguf": slices.Concat(header, weights)})
		var file bytes.Buffer
		if err == nil {
			_, err = plan.Write(t.Context(), &file, convert.Options{})
		}
		if err != nil {
			_, internal := fault.Split(err)
			require.NoError(t, internal)
			return
		}
		require.Equal(t, plan.OutputBytes(""), int64(file.Len()))
		again, err := inspect(t, modeltest.Memory{"m.gguf": file.Bytes()})
		require.NoError(t, err)
		require.Equal(t, plan.Info().Parameters, again.Info().Parameters)
	})
}
