package prompt

import (
	"context"

	"github.com/tiltyard/tiltyard/internal/model"
)

// Encoder turns segments into one model's ids. It remembers what it has tokenized, since truncation
// asks for the same text many times, so it should last for one reply and serve one goroutine.
type Encoder struct {
	vocabulary model.Vocabulary
	tokenizer  memo
}

// NewEncoder returns an Encoder for the tokenizer's model.
func NewEncoder(vocabulary model.Vocabulary, tokenizer model.Tokenizer) *Encoder {
	return &Encoder{vocabulary, memo{tokenizer, map[string][]int32{}}}
}

// Encode returns the ids of the segments, with the tokens that open and close the model's input.
func (e *Encoder) Encode(ctx context.Context, segments ...model.Segment) ([]int32, error) {
	return e.vocabulary.Encode(ctx, e.tokenizer, segments)
}

// For returns the Encoder for prompts in a format.
func (e *Encoder) For(f Formatter) *Encoder {
	fitted := *e
	if f.Own {
		fitted.vocabulary.Prefix = nil
	}
	return &fitted
}

type memo struct {
	tokenizer model.Tokenizer
	seen      map[string][]int32
}

func (m memo) Tokenize(ctx context.Context, text string) ([]int32, error) {
	if ids, ok := m.seen[text]; ok {
		return ids, nil
	}
	ids, err := m.tokenizer.Tokenize(ctx, text)
	if err == nil {
		m.seen[text] = ids
	}
	return ids, err
}
