package tekken

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/gguf"
)

// newTable has every byte, the tokens that the merges make, and then the control tokens.
func newTable(merges []string, controls ...string) Table {
	table := Table{Merges: merges}
	for b := range 256 {
		table.Tokens = append(table.Tokens, model.Spell([]byte{byte(b)}))
	}
	for _, m := range merges {
		if joined := strings.ReplaceAll(m, " ", ""); !slices.Contains(controls, joined) {
			table.Tokens = append(table.Tokens, joined)
		}
	}
	table.Kinds = slices.Concat(slices.Repeat([]int32{plainKind}, len(table.Tokens)), slices.Repeat([]int32{3}, len(controls)))
	table.Tokens = append(table.Tokens, controls...)
	return table
}

func (t Table) open() (io.ReadCloser, error) {
	var file bytes.Buffer
	_, err := gguf.Header{Metadata: []gguf.Entry{
		gguf.Strings("tokenizer.ggml.tokens", t.Tokens), gguf.Ints("tokenizer.ggml.token_type", t.Kinds), gguf.Strings("tokenizer.ggml.merges", t.Merges),
	}}.WriteTo(&file)
	return io.NopCloser(&file), err
}

func (t Table) pieces(test require.TestingT, text string) (pieces []string) {
	tokenizer, err := NewCache().Get(context.Background(), t.Digest(), t.open)
	require.NoError(test, err)
	ids, err := tokenizer.Tokenize(context.Background(), text)
	require.NoError(test, err)
	for _, id := range ids {
		pieces = append(pieces, t.Tokens[id])
	}
	return pieces
}

func TestWords(t *testing.T) {
	for _, want := range [][]string{
		{"नमस्ते", " दोस्त", ",", " สวัสดี"},
		{"мой", "Друг", " HTTPServer", " I", "'M"},
		{"a", "  ", " b", "\u3000", "\u3000c", " \n", " ", "1", "2", "  "},
		{"x", " ?!\n/", "y", " \xff"},
		{strings.Repeat("a", maxWordBytes), "aa"},
	} {
		assert.Equal(t, want, slices.Collect(words(strings.Join(want, ""))))
	}
}

func TestMergesGoByRankAndThenFromTheLeft(t *testing.T) {
	table := newTable([]string{"b c", "a a", "a b", "aa aa", "ab c", "< |", "<| >"}, "<|>")
	for text, want := range map[string][]string{
		"abcd":    {"a", "bc", "d"},
		"abc":     {"abc"},
		"aaaaaaa": {"aaaa", "aa", "a"},
		"<|>":     {"<|", ">"},
	} {
		assert.Equal(t, want, table.pieces(t, text), text)
	}
}

func TestTheTokensSpellTheText(t *testing.T) {
	table := newTable([]string{"a a", "a b", "Ġ Ġ", "aa b", "Ġ ab", "b a"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.OneOf(rapid.SampledFrom([]string{"a", "b", " ", "\n", "\xc3"}), rapid.String())).Draw(t, "text"), "")
		require.Equal(t, model.Spell([]byte(text)), strings.Join(table.pieces(t, text), ""))
	})
}

func TestFineTunesShareOneTokenizerThatIsReadOnce(t *testing.T) {
	cache, base := NewCache(), newTable([]string{"a b"}, "<s>")
	_, err := cache.Get(t.Context(), base.Digest(), newTable([]string{"b a"}, "<s>").open)
	require.ErrorContains(t, err, "not the one that was written")

	var opened atomic.Int32
	var group sync.WaitGroup
	for _, table := range slices.Repeat([]Table{base, newTable(base.Merges, "<|im_start|>", "<|im_end|>")}, 8) {
		group.Go(func() {
			_, err := cache.Get(t.Context(), table.Digest(), func() (io.ReadCloser, error) {
				opened.Add(1)
				return table.open()
			})
			assert.NoError(t, err)
		})
	}
	group.Wait()
	assert.EqualValues(t, 1, opened.Load())
}
