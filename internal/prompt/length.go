package prompt

import (
	"slices"

	"github.com/tiltyard/tiltyard/internal/model"
)

// seamTokens is how many tokens after a cut may differ from those of the uncut text.
const seamTokens = 32

// exceeds reports whether the segments take more than limit tokens, without tokenizing all of a long text.
func (t *trimmer) exceeds(limit int, segments ...model.Segment) (exceeds bool) {
	if t.err == nil {
		exceeds, t.err = t.encoder.vocabulary.Exceeds(t.ctx, t.encoder.tokenizer, segments, limit)
	}
	return exceeds
}

// ending returns an end of the segments that holds their last tokens and not many more, so that
// what would only be cut is never tokenized.
func (t *trimmer) ending(tokens int, segments []model.Segment) []model.Segment {
	if !t.exceeds(tokens+seamTokens, segments...) {
		return segments
	}
	for characters := tokens + seamTokens; t.err == nil; characters += characters / 2 {
		if end := lastCharacters(characters, segments); t.exceeds(tokens+seamTokens, end...) {
			return end
		}
	}
	return segments
}

// lastCharacters cuts no template's text, which would break up its control tokens.
func lastCharacters(n int, segments []model.Segment) []model.Segment {
	for i, s := range slices.Backward(segments) {
		text := []rune(s.Text)
		if len(text) >= n && !s.Template {
			return slices.Concat([]model.Segment{{Text: tail(text, n)}}, segments[i+1:])
		}
		n = max(0, n-len(text))
	}
	return segments
}
