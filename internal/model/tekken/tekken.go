// Package tekken tokenizes text for models with Mistral's Tekken vocabulary. llama.cpp only
// approximates Tekken's pattern: it cuts words at combining marks and sees capitals only in ASCII, so
// that Hindi or Thai would reach a model in pieces that it was not trained on.
package tekken

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/gguf"
)

// plainKind is the token_type of a token that is neither added nor a control token.
const plainKind = 1

// Table is a vocabulary as a GGUF file holds it.
type Table struct {
	Tokens []string
	Kinds  []int32
	Merges []string
}

// plain yields the tokens that text can be spelled in. A single byte always can.
func (t Table) plain() iter.Seq2[int32, string] {
	return func(yield func(int32, string) bool) {
		for id, text := range t.Tokens {
			if (t.Kinds[id] == plainKind || utf8.RuneCountInString(text) == 1) && !yield(int32(id), text) {
				return
			}
		}
	}
}

// Digest is the same for tables that tokenize alike, as those of one base model's fine-tunes do
// whatever control tokens they add.
func (t Table) Digest() string {
	sum := sha256.New()
	for id, text := range t.plain() {
		fmt.Fprintf(sum, "%d %q\n", id, text)
	}
	for _, m := range t.Merges {
		fmt.Fprintf(sum, "%q\n", m)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Tokenizer is a model.Tokenizer. It is safe for concurrent use.
type Tokenizer struct {
	ids    map[string]int32
	merges map[pair]merge
}

// Read returns the tokenizer in the head of a GGUF file, which must have the digest.
func Read(r io.Reader, digest string) (*Tokenizer, error) {
	metadata, err := gguf.ReadMetadata(r)
	if err != nil {
		return nil, fmt.Errorf("read the Tekken vocabulary: %w", err)
	}
	var table Table
	table.Tokens, _ = metadata["tokenizer.ggml.tokens"].([]string)
	table.Kinds, _ = metadata["tokenizer.ggml.token_type"].([]int32)
	table.Merges, _ = metadata["tokenizer.ggml.merges"].([]string)
	if len(table.Kinds) != len(table.Tokens) || table.Digest() != digest {
		return nil, errors.New("the vocabulary in the model's file is not the one that was written")
	}

	t := &Tokenizer{ids: make(map[string]int32, len(table.Tokens)), merges: make(map[pair]merge, len(table.Merges))}
	for id, text := range table.plain() {
		t.ids[text] = id
	}
	for rank, m := range table.Merges {
		left, right, _ := strings.Cut(m, " ")
		a, hasLeft := t.ids[left]
		b, hasRight := t.ids[right]
		if joined, ok := t.ids[left+right]; ok && hasLeft && hasRight {
			t.merges[pair{a, b}] = merge{int32(rank), joined}
		}
	}
	return t, nil
}

// Tokenize returns the ids of plain text. It adds no token and reads no control token.
func (t *Tokenizer) Tokenize(ctx context.Context, text string) ([]int32, error) {
	ids := []int32{}
	for word := range words(text) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		word = model.Spell([]byte(word))
		if id, ok := t.ids[word]; ok {
			ids = append(ids, id)
		} else {
			ids = t.appendMerged(ids, word)
		}
	}
	return ids, nil
}
