package model

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// WordPiece holds the settings of BERT's text clean-up.
//
// The engine has a clean-up of its own that cannot be turned off: it lowers all capitals and keeps
// only the first part of a composed character, which loses Korean altogether. So Encode does the true
// one, and both the text and the vocabulary go through ShieldWordPiece.
type WordPiece struct {
	Lowercase    bool `json:"lowercase,omitempty"`
	StripAccents bool `json:"stripAccents,omitempty"`
	// MaxWordLength is the number of characters above which a word is the unknown token.
	MaxWordLength int `json:"maxWordLength"`
}

const (
	// shieldOffset moves a character into planes 5 to 8, where Unicode assigns nothing.
	shieldOffset = 0x50000
	// unknownWord is in no vocabulary.
	unknownWord = "\U00040000"
)

// ShieldWordPiece replaces each character that the engine's clean-up would change with one that it
// leaves alone.
func ShieldWordPiece(text string) string {
	return strings.Map(func(r rune) rune {
		decomposes := r >= utf8.RuneSelf && !norm.NFD.IsNormalString(string(r))
		// The engine spells the start of a word as U+2581.
		if unicode.ToLower(r) != r || decomposes || r == '\u2581' {
			return r + shieldOffset
		}
		return r
	}, text)
}

func (w WordPiece) prepare(text string) string {
	if w.StripAccents {
		text = norm.NFD.String(text)
	}
	var spaced strings.Builder
	for _, r := range text {
		if w.Lowercase {
			r = unicode.ToLower(r)
		}
		switch {
		case r == '\t' || r == '\n' || r == '\r':
			spaced.WriteByte(' ')
		case r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co):
		case w.StripAccents && unicode.Is(unicode.Mn, r):
		case standsAlone(r):
			spaced.WriteString(" " + string(r) + " ")
		default:
			spaced.WriteRune(r)
		}
	}
	words := strings.Fields(spaced.String())
	for i, word := range words {
		if utf8.RuneCountInString(word) > w.MaxWordLength {
			words[i] = unknownWord
		}
	}
	return ShieldWordPiece(strings.Join(words, " "))
}

// standsAlone reports whether BERT makes a word of the character: punctuation and Chinese.
func standsAlone(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsPunct(r) || unicode.IsSymbol(r)
	}
	for _, block := range [...][2]rune{
		{0x3400, 0x4DBF}, {0x4E00, 0x9FFF}, {0xF900, 0xFAFF}, {0x20000, 0x2A6DF},
		{0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF}, {0x2F800, 0x2FA1F},
	} {
		if block[0] <= r && r <= block[1] {
			return true
		}
	}
	return unicode.IsPunct(r)
}
