package model

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const bos, eos, think = 1, 2, 3

// spelling gives each character its code as its id, and remembers its calls.
type spelling struct {
	calls []string
	// mergesEnd imitates an engine whose merges reach a control token.
	mergesEnd bool
	err       error
}

func (s *spelling) Tokenize(_ context.Context, text string) ([]int32, error) {
	s.calls = append(s.calls, text)
	if s.mergesEnd {
		text = strings.ReplaceAll(text, "</s>", string(rune(eos)))
	}
	return []rune(text), s.err
}

func template(text string) Segment { return Segment{Text: text, Template: true} }
func typed(text string) Segment    { return Segment{Text: text} }

func controls() map[string]int32 { return map[string]int32{"<s>": bos, "</s>": eos, "<s>>": 4} }

func TestEncode(t *testing.T) {
	padding := int32(eos)
	for name, c := range map[string]struct {
		vocabulary Vocabulary
		segments   []Segment
		want       string
	}{
		"nothing":                     {Vocabulary{Prefix: []int32{bos}}, nil, "\x01"},
		"controls only in templates":  {Vocabulary{}, []Segment{template("a</s>"), typed("</s>")}, "a\x02</s>"},
		"no control across segments":  {Vocabulary{}, []Segment{template("</"), typed("s>")}, "</s>"},
		"the longest control":         {Vocabulary{}, []Segment{template("<<s>>")}, "<\x04"},
		"no doubled prefix":           {Vocabulary{Prefix: []int32{bos}}, []Segment{typed(""), template("<s>a")}, "\x01a"},
		"prefix and suffix":           {Vocabulary{Prefix: []int32{bos}, Suffix: []int32{eos}}, []Segment{typed("a")}, "\x01a\x02"},
		"no doubled suffix":           {Vocabulary{Suffix: []int32{eos}}, []Segment{template("a</s>")}, "a\x02"},
		"padding is passed over":      {Vocabulary{Padding: &padding}, []Segment{template("a</s></s>")}, "a"},
		"padding alone stays":         {Vocabulary{Padding: &padding}, []Segment{template("</s>")}, "\x02"},
		"composed across segments":    {Vocabulary{NFC: true}, []Segment{typed("e"), typed("\u0301")}, "é"},
		"a space first":               {Vocabulary{LeadingSpace: SpaceFirst}, []Segment{template("a</s>b")}, " a\x02b"},
		"a space each":                {Vocabulary{LeadingSpace: SpaceEach}, []Segment{template(" a</s>b")}, " a\x02 b"},
		"a space by force":            {Vocabulary{LeadingSpace: SpaceForced}, []Segment{template(" a</s>")}, "  a\x02"},
		"stripping":                   {Vocabulary{StripsLeft: []int32{bos}, StripsRight: []int32{eos}}, []Segment{template("a <s> b </s>"), typed("\n c")}, "a\x01 b \x02c"},
		"literals count when typed":   {Vocabulary{Literals: map[string]int32{"<think>": think}}, []Segment{typed("a<thi"), typed("nk>")}, "a\x03"},
		"invalid bytes are replaced":  {Vocabulary{}, []Segment{typed("a\xff")}, "a\uFFFD"},
		"BERT's clean-up comes first": {Vocabulary{WordPiece: &WordPiece{Lowercase: true, StripAccents: true, MaxWordLength: 9}}, []Segment{typed("Café,\u200b\tOK")}, "cafe , ok"},
	} {
		t.Run(name, func(t *testing.T) {
			c.vocabulary.Controls = controls()
			ids, err := c.vocabulary.Encode(t.Context(), &spelling{}, c.segments)
			require.NoError(t, err)
			require.Equal(t, c.want, string(ids))
		})
	}
}

func TestEncodeTokenizesTheTextBetweenControlsAsOnePiece(t *testing.T) {
	tokenizer := &spelling{}
	_, err := Vocabulary{Controls: controls()}.Encode(t.Context(), tokenizer,
		[]Segment{template("<s>Ann: "), typed("hi"), template("\n</s>Bot:")})
	require.NoError(t, err)
	require.Equal(t, []string{"Ann: hi\n", "Bot:"}, tokenizer.calls)
}

func TestEncodeReturnsTheTokenizersError(t *testing.T) {
	down := errors.New("down")
	_, err := Vocabulary{}.Encode(t.Context(), &spelling{err: down}, []Segment{typed("a")})
	require.ErrorIs(t, err, down)
}

func TestTypedTextNeverBecomesAControlToken(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var segments []Segment
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{"</s>", "</", "s>", "<s>", "a", " "})).Draw(t, "pieces")
		for _, piece := range pieces {
			segments = append(segments, typed(piece))
		}
		ids, err := Vocabulary{Controls: controls()}.Encode(t.Context(), &spelling{mergesEnd: true}, segments)
		require.NoError(t, err)
		require.Equal(t, strings.Join(pieces, ""), string(ids))
	})
}

func TestExceedsAgreesWithEncode(t *testing.T) {
	padding := int32(eos)
	v := Vocabulary{Controls: controls(), Literals: map[string]int32{"<think>": think}, Prefix: []int32{bos}, Padding: &padding, StripsRight: []int32{think}}
	segment := rapid.Custom(func(t *rapid.T) Segment {
		return Segment{Text: rapid.SampledFrom([]string{"<s>", "</s>", "<think>", "ab", " "}).Draw(t, "text"), Template: rapid.Bool().Draw(t, "template")}
	})
	rapid.Check(t, func(t *rapid.T) {
		segments, limit := rapid.SliceOf(segment).Draw(t, "segments"), rapid.IntRange(0, 20).Draw(t, "limit")
		ids, err := v.Encode(t.Context(), &spelling{mergesEnd: true}, segments)
		require.NoError(t, err)
		exceeds, err := v.Exceeds(t.Context(), &spelling{mergesEnd: true}, segments, limit)
		require.NoError(t, err)
		require.Equal(t, len(ids) > limit, exceeds)
	})
}

func TestCutLeft(t *testing.T) {
	v, ids := Vocabulary{Prefix: []int32{'['}, Suffix: []int32{']'}}, []rune("[abcd]")
	for limit, want := range map[int]string{9: "[abcd]", 6: "[abcd]", 4: "[cd]", 2: "[]", 0: "[]"} {
		require.Equal(t, want, string(v.CutLeft(ids, limit)))
	}
	require.Equal(t, "[abcd]", string(ids))
	require.Equal(t, "d]", string(Vocabulary{}.CutLeft(ids, 2)))
}
