package preference

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tiltyard/tiltyard/internal/prompt"
)

// styleNames names the features of style, in the order of styleReader.features. They are part of the file format.
var styleNames = []string{
	"length", "lengthSquared", "empty", "repetition", "lineBreaks", "finished",
	"question", "exclamation", "markup", "echoesUser", "repeatsBot",
}

const (
	// usualLength centres the logarithm of the length, so that it and its square say different things.
	usualLength = 150
	// styleContextBytes is how much of a conversation's end a reply is compared with.
	styleContextBytes = 4 << 10
)

var (
	finished = regexp.MustCompile("[.!?…؟।。！？*`\\p{So}][\"'”’»)\\]」』）_\\x{FE0F}]*$")
	// markup matches an action or emphasis, code, a heading, and the start of a list's item.
	markup = regexp.MustCompile("(?m)\\*[^*\\s][^*\n]*\\*|```|^\\s*(?:#+|[-*•]|\\d+[.)]) ")
)

type triple [3]string

// styleReader describes replies to one conversation by what needs no model.
type styleReader struct {
	// said holds the runs of three words that each side has lately used.
	said map[prompt.Sender]map[triple]bool
}

func newStyleReader(c prompt.Conversation) styleReader {
	r := styleReader{said: map[prompt.Sender]map[triple]bool{prompt.User: {}, prompt.Bot: {}}}
	for _, m := range prompt.Newest(c.Messages, styleContextBytes) {
		if said := r.said[m.Sender]; said != nil {
			for _, t := range triples(canonical(m.Text)) {
				said[t] = true
			}
		}
	}
	return r
}

func (r styleReader) features(reply string) []float64 {
	reply = canonical(reply)
	length := math.Log(float64(1+utf8.RuneCountInString(reply)) / usualLength)
	all, seen := triples(reply), map[triple]bool{}
	var repeated, fromUser, fromBot float64
	for _, t := range all {
		repeated += indicator(seen[t])
		fromUser += indicator(r.said[prompt.User][t])
		fromBot += indicator(r.said[prompt.Bot][t])
		seen[t] = true
	}
	count := float64(max(1, len(all)))
	return []float64{
		length, length * length, indicator(reply == ""), repeated / count,
		math.Log1p(float64(strings.Count(reply, "\n"))), indicator(finished.MatchString(reply)),
		indicator(strings.ContainsAny(reply, "?？؟")), indicator(strings.ContainsAny(reply, "!！")),
		indicator(markup.MatchString(reply)), fromUser / count, fromBot / count,
	}
}

// triples returns each run of three words. In the scripts that leave no space between words, a character is one.
func triples(text string) []triple {
	var words []string
	isGap := func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) }
	isUnspaced := func(r rune) bool { return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), isGap) {
		if strings.ContainsFunc(word, isUnspaced) {
			words = slices.AppendSeq(words, strings.SplitSeq(word, ""))
		} else {
			words = append(words, word)
		}
	}
	all := make([]triple, max(0, len(words)-2))
	for i := range all {
		all[i] = triple(words[i:])
	}
	return all
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
