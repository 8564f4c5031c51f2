package model

import (
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Encode returns the ids of a prompt as transformers would give them: Prefix, the segments, Suffix.
// Control tokens count only within a template's text. All text between two tokens is tokenized as
// one piece, across segments. A template that itself opens with Prefix, or closes with Suffix, does
// not get it twice.
func (v Vocabulary) Encode(ctx context.Context, tokenizer Tokenizer, segments []Segment) ([]int32, error) {
	controls := newMatcher(v.Controls)
	parts := v.split(segments, controls)
	ids := slices.Clone(v.Prefix)
	for i, p := range parts {
		if p.isToken {
			ids = append(ids, p.id)
			continue
		}
		more, err := tokenizePlain(ctx, tokenizer, controls, v.prepare(parts, i))
		if err != nil {
			return nil, err
		}
		ids = append(ids, more...)
	}
	return v.close(ids), nil
}

// Exceeds reports whether Encode would return more than limit ids. It reads from the end, which is what
// truncation keeps, and only as far as it must: each stretch between two added tokens costs a call to
// the engine, and a message can hold thousands.
func (v Vocabulary) Exceeds(ctx context.Context, tokenizer Tokenizer, segments []Segment, limit int) (bool, error) {
	parts := v.split(segments, newMatcher(v.Controls))
	atLeast := 0
	for _, p := range parts {
		if p.isToken && (v.Padding == nil || p.id != *v.Padding) {
			atLeast++
		}
	}
	for i := len(parts) - 1; i >= 0 && atLeast <= limit; i-- {
		if parts[i].isToken {
			continue
		}
		text := v.prepare(parts, i)
		if text == "" {
			continue
		}
		ids, err := tokenizer.Tokenize(ctx, text)
		if err != nil {
			return false, err
		}
		atLeast += len(ids)
	}
	if atLeast > limit {
		return true, nil
	}
	ids, err := v.Encode(ctx, tokenizer, segments)
	return len(ids) > limit, err
}

// CutLeft shortens ids that Encode returned to at most limit by dropping the oldest text. Prefix and
// Suffix stay, even where they alone pass the limit.
func (v Vocabulary) CutLeft(ids []int32, limit int) []int32 {
	excess := len(ids) - max(limit, len(v.Prefix)+len(v.Suffix))
	if excess <= 0 {
		return ids
	}
	return slices.Concat(ids[:len(v.Prefix)], ids[len(v.Prefix)+excess:])
}

// close finishes ids, which start with Prefix.
func (v Vocabulary) close(ids []int32) []int32 {
	n := len(v.Prefix)
	if len(ids) >= 2*n && slices.Equal(ids[n:2*n], v.Prefix) {
		ids = ids[n:]
	}
	if end := len(ids) - len(v.Suffix); end < n || !slices.Equal(ids[end:], v.Suffix) {
		ids = append(ids, v.Suffix...)
	}
	for v.Padding != nil && len(ids) > max(n, 1) && ids[len(ids)-1] == *v.Padding {
		ids = ids[:len(ids)-1]
	}
	return ids
}

// part is an added token, or all the text between two.
type part struct {
	text    string
	id      int32
	isToken bool
}

func (v Vocabulary) split(segments []Segment, controls *matcher) []part {
	var (
		parts    []part
		text     strings.Builder
		literals = newMatcher(v.Literals)
	)
	flush := func() {
		parts = append(parts, literals.split(text.String())...)
		text.Reset()
	}
	for _, segment := range segments {
		if !segment.Template {
			text.WriteString(segment.Text)
			continue
		}
		for _, p := range controls.split(segment.Text) {
			if p.isToken {
				flush()
				parts = append(parts, p)
			} else {
				text.WriteString(p.text)
			}
		}
	}
	flush()
	return parts
}

// prepare returns the text of parts[i], whose neighbours are tokens, as the engine must see it.
func (v Vocabulary) prepare(parts []part, i int) string {
	text := strings.ToValidUTF8(parts[i].text, string(utf8.RuneError))
	if i > 0 && slices.Contains(v.StripsRight, parts[i-1].id) {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
	}
	if i+1 < len(parts) && slices.Contains(v.StripsLeft, parts[i+1].id) {
		text = strings.TrimRightFunc(text, unicode.IsSpace)
	}
	if v.NFC {
		text = norm.NFC.String(text)
	}
	if v.WordPiece != nil {
		text = v.WordPiece.prepare(text)
	}
	if text != "" && v.LeadingSpace.applies(text, i == 0) {
		text = " " + text
	}
	return text
}

func (s LeadingSpace) applies(text string, first bool) bool {
	if s == SpaceForced {
		return true
	}
	return (s == SpaceEach || s == SpaceFirst && first) && text[0] != ' '
}

// tokenizePlain tokenizes text in which a control token's spelling must stay text. The engine's
// merges can build a control token out of its pieces, in which case the text is cut inside it.
func tokenizePlain(ctx context.Context, tokenizer Tokenizer, controls *matcher, text string) ([]int32, error) {
	if text == "" {
		return nil, nil
	}
	ids, err := tokenizer.Tokenize(ctx, text)
	if err != nil {
		return nil, err
	}
	cuts := cutsInside(controls.split(text), ids)
	if len(cuts) == 0 {
		return ids, nil
	}
	var all []int32
	start := 0
	for _, end := range append(cuts, len(text)) {
		ids, err := tokenizer.Tokenize(ctx, text[start:end])
		if err != nil {
			return nil, err
		}
		all, start = append(all, ids...), end
	}
	return all, nil
}

// cutsInside returns an offset inside each spelled token that is among ids.
func cutsInside(spelled []part, ids []int32) []int {
	var cuts []int
	offset := 0
	for _, p := range spelled {
		if _, size := utf8.DecodeRuneInString(p.text); p.isToken && size < len(p.text) && slices.Contains(ids, p.id) {
			cuts = append(cuts, offset+size)
		}
		offset += len(p.text)
	}
	return cuts
}
