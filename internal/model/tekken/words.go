package tekken

import (
	"iter"
	"regexp"
	"unicode/utf8"
)

// maxWordBytes bounds the memory that merging takes. A longer word is cut.
const maxWordBytes = 32 << 10

const (
	space = `\t-\r\x{85}\p{Z}`
	lead  = `[^\r\n\p{L}\p{N}]?`
	upper = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`
	lower = `[\p{Ll}\p{Lm}\p{Lo}\p{M}]`
)

// firstWord is Tekken's pattern without its look-ahead, which Go lacks. The group stands for `\s+(?!\S)|\s+`.
var firstWord = regexp.MustCompile(`^(?:` + lead + upper + `*` + lower + `+|` + lead + upper + `+` + lower + `*|\p{N}` +
	`| ?[^` + space + `\p{L}\p{N}]+[\r\n/]*|[` + space + `]*[\r\n]+|([` + space + `]+))`)

// words cuts text into the stretches that no token spans.
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for text != "" {
			// Every character starts some word.
			match := firstWord.FindStringSubmatchIndex(text)
			end := match[1]
			// A run of spaces leaves its last to the word that follows.
			if _, last := utf8.DecodeLastRuneInString(text[:end]); match[2] >= 0 && last < end && end < len(text) {
				end -= last
			}
			for start := 0; start < end; start += maxWordBytes {
				if !yield(text[start:min(start+maxWordBytes, end)]) {
					return
				}
			}
			text = text[end:]
		}
	}
}
