package tokenizer_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/folder"
	"github.com/tiltyard/tiltyard/internal/model/gguf"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/tokenizer"
)

const (
	full = "tokenizer.json"
	// small is a byte-level tokenizer with the tokens a, b, ab and </s>.
	small = `{"added_tokens":[{"id":3,"content":"</s>","special":true}],"normalizer":null,"pre_tokenizer":{"type":"ByteLevel"},
		"post_processor":null,"model":{"type":"BPE","vocab":{"a":0,"b":1,"ab":2},"merges":["a b"]}}`
)

// saved returns a checkpoint that transformers saved.
func saved(tb testing.TB, name string) modeltest.Memory {
	tb.Helper()
	return modeltest.InMemory(tb, model.Dir("../agreement/testdata/checkpoints/"+name))
}

func fit(t *testing.T, files modeltest.Memory, m tokenizer.Model) (*tokenizer.Fitted, error) {
	t.Helper()
	loaded, err := tokenizer.Load(t.Context(), folder.New(files, 4<<20))
	if err != nil {
		return nil, err
	}
	m.Rows, m.Ends = cmp.Or(m.Rows, 648), []int32{3}
	return loaded.Fit(m)
}

// written returns all that a tokenizer puts into a GGUF file.
func written(t *testing.T, files modeltest.Memory, m tokenizer.Model) string {
	t.Helper()
	fitted, err := fit(t, files, m)
	require.NoError(t, err)
	var file strings.Builder
	_, err = gguf.Header{Metadata: fitted.Metadata}.WriteTo(&file)
	require.NoError(t, err)
	return file.String()
}

func TestEveryFormOfOneTokenizerGivesTheSameFile(t *testing.T) {
	want := written(t, modeltest.Memory{full: []byte(small)}, tokenizer.Model{})
	for name, files := range map[string]modeltest.Memory{
		"merges as pairs": {full: []byte(strings.Replace(small, `"a b"`, `[ "a", "b" ]`, 1))},
		"escaped pairs":   {full: []byte(strings.Replace(small, `"a b"`, `["\u0061","b"]`, 1))},
		"no type":         {full: []byte(strings.Replace(small, `"type":"BPE",`, "", 1))},
		"not special":     {full: []byte(strings.Replace(small, "true", "false", 1))},
		"older files": {
			"vocab.json": []byte(`{"a":0,"b":1,"ab":2}`), "merges.txt": []byte("\uFEFF#version: 0.2\r\na b\r\n"), "added_tokens.json": []byte(`{"</s>":3}`),
		},
	} {
		require.Equal(t, want, written(t, files, tokenizer.Model{}), name)
	}
}

func TestAddedTokensComeFromThreeFiles(t *testing.T) {
	fitted, err := fit(t, modeltest.Memory{
		full:                      []byte(small),
		"tokenizer_config.json":   []byte(`{"added_tokens_decoder":{"4":{"content":"<turn>","special":true,"rstrip":true}},"bos_token":{"content":"<go>"},"add_bos_token":true}`),
		"added_tokens.json":       []byte(`{"<go>":5,"<note>":6,"<word>":7,"<|user|>":8}`),
		"special_tokens_map.json": []byte(`{"additional_special_tokens":["<note>"]}`),
	}, tokenizer.Model{})
	require.NoError(t, err)
	require.Equal(t, model.Vocabulary{
		Controls: map[string]int32{"</s>": 3, "<turn>": 4, "<go>": 5, "<note>": 6, "<|user|>": 8},
		Prefix:   []int32{5}, Ends: []int32{3}, StripsRight: []int32{4}, Literals: map[string]int32{"<word>": 7},
	}, fitted.Vocabulary)
}

func TestMistralsFaultyPatternIsMended(t *testing.T) {
	var right, llama3 map[string]json.RawMessage
	files, mistral := saved(t, "mistral3"), tokenizer.Model{Family: "mistral3"}
	want := written(t, files, mistral)
	require.NoError(t, json.Unmarshal(files[full], &right))
	require.NoError(t, json.Unmarshal(saved(t, "llama3")[full], &llama3))
	right["pre_tokenizer"] = llama3["pre_tokenizer"]
	var err error
	files[full], err = json.Marshal(right)
	require.NoError(t, err)

	require.Equal(t, want, written(t, files, mistral))
	fitted, err := fit(t, files, mistral)
	require.NoError(t, err)
	require.Contains(t, fitted.Warnings[0], "fix_mistral_regex")
	require.Contains(t, written(t, files, tokenizer.Model{Family: "llama"}), "llama-bpe")
}

func TestRefusals(t *testing.T) {
	changed := func(old, replacement string) modeltest.Memory {
		return modeltest.Memory{full: []byte(strings.Replace(small, old, replacement, 1))}
	}
	noByte := saved(t, "gemma3")
	noByte[full] = bytes.ReplaceAll(noByte[full], []byte("<0x41>"), []byte("<gone>"))
	for want, files := range map[string]modeltest.Memory{
		`model "Unigram"`:                {full: []byte(`{"model":{"type":"Unigram","vocab":[["a",0]]}}`)},
		`normalizer "Lowercase"`:         changed(`"normalizer":null`, `"normalizer":{"type":"Lowercase"}`),
		`post-processor "Roberta"`:       changed(`"post_processor":null`, `"post_processor":{"type":"Roberta"}`),
		"not know (Split, ByteLevel)":    changed(`{"type":"ByteLevel"}`, `{"type":"Sequence","pretokenizers":[{"type":"Split","pattern":{"Regex":"."},"behavior":"Isolated"},{"type":"ByteLevel","use_regex":false}]}`),
		"the id 0 to two tokens":         changed(`"b":1`, `"b":0`),
		"outside 0 to":                   changed(`"id":3`, `"id":2000000000`),
		"token id -1":                    changed(`"id":3`, `"id":null`),
		`gives "<go>" no id`:             {full: []byte(small), "added_tokens.json": []byte(`{"<go>":NaN}`)},
		"merges.txt is incomplete":       {"vocab.json": []byte(`{"a":0,"b":1,"ab":2,"ba":3}`), "merges.txt": {}},
		`merge "b a"`:                    changed(`"a b"`, `"b a"`),
		"not a pair":                     changed(`"a b"`, `["a"]`),
		"no token for the byte <0x41>":   noByte,
		"not a SentencePiece model":      {"tokenizer.model": []byte("IQ== 0\nIg== 1\n")},
		"not of the kind that a llama m": {"vocab.txt": []byte("[CLS]\n[SEP]\n[UNK]\n")},
	} {
		_, err := fit(t, files, tokenizer.Model{Family: "llama"})
		require.ErrorContains(t, err, want)
		require.NotEmpty(t, fault.As(err).Hint)
	}
}

func TestLimits(t *testing.T) {
	encoded := func(value any) []byte {
		data, err := json.Marshal(value)
		require.NoError(t, err)
		return data
	}
	many := map[string]int{}
	for i := range 1 << 16 {
		many[fmt.Sprintf("<%d>", i)] = 4 + i
	}
	// Every cut of a run of a's and then b's gives two more such runs.
	var runs []map[string][]byte
	for i := range 90 * 90 {
		runs = append(runs, map[string][]byte{"token_bytes": []byte(strings.Repeat("a", i/90) + strings.Repeat("b", i%90))})
	}
	var tekken struct{ Config map[string]any }
	require.NoError(t, json.Unmarshal(saved(t, "mistral-tekken-json")["tekken.json"], &tekken))
	tekken.Config["default_vocab_size"] = len(runs)

	for want, files := range map[string]modeltest.Memory{
		"65537 added tokens":    {full: []byte(small), "added_tokens.json": encoded(many)},
		"token 4 has 257 bytes": {full: []byte(small), "added_tokens.json": encoded(map[string]int{strings.Repeat("a", 257): 4})},
		"32 MiB of merges":      {"tekken.json": encoded(map[string]any{"config": tekken.Config, "vocab": runs})},
	} {
		_, err := fit(t, files, tokenizer.Model{Rows: 70_000})
		require.ErrorContains(t, err, want)
		require.True(t, fault.Is(err, fault.LimitExceeded))
	}
}

// FuzzFiles spoils one file of each form of tokenizer.
func FuzzFiles(f *testing.F) {
	forms := []modeltest.Memory{
		{full: []byte(small), "added_tokens.json": []byte(`{"<go>":5}`), "special_tokens_map.json": []byte(`{"eos_token":"<go>"}`)},
		{"vocab.json": []byte(`{"a":0,"b":1,"ab":2}`), "merges.txt": []byte("a b\n")},
		{"vocab.txt": []byte("[CLS]\n[SEP]\n[UNK]\na\n##a\na\n")},
	}
	for _, name := range []string{"llama3", "llama-biased", "llama2", "mistral-tekken-json", "bert-cased"} {
		files := saved(f, name)
		maps.DeleteFunc(files, func(name string, _ []byte) bool { return !strings.HasPrefix(name, "t") })
		forms = append(forms, files)
	}
	for i, files := range forms {
		for j, name := range slices.Sorted(maps.Keys(files)) {
			f.Add(uint8(i), uint8(j), files[name])
		}
	}
	f.Fuzz(func(t *testing.T, form, file uint8, content []byte) {
		files := maps.Clone(forms[int(form)%len(forms)])
		files[slices.Sorted(maps.Keys(files))[int(file)%len(files)]] = content
		for _, pooling := range []model.Pooling{"", model.PoolFirst} {
			fitted, err := fit(t, files, tokenizer.Model{Pooling: pooling})
			if err != nil {
				_, internal := fault.Split(err)
				require.NoError(t, internal)
				continue
			}
			v := fitted.Vocabulary
			for _, id := range slices.Concat(v.Prefix, v.Suffix, v.Ends, slices.Collect(maps.Values(v.Controls))) {
				require.True(t, id >= 0 && id < 648, id)
			}
		}
	})
}
