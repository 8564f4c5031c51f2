// Package replytext judges the text of a reply: where it can end, and which bad habits it shows.
package replytext

import (
	"regexp"
	"strings"
)

var (
	// sentenceEnd matches closing punctuation, with the quotes, brackets and emphasis that close after it.
	sentenceEnd = regexp.MustCompile(`([.!?…؟।]+["'”’»)\]*_]*)(?:\s|$)|([。！？]+[」』”）*]*)`)
	// falseEnd matches a full stop that ends no sentence: after a list's number, an initial or an abbreviation.
	falseEnd = regexp.MustCompile(`(?:^[\s*#]*\d+|(?:^|[\s.(])(?:[A-HJ-Z]|Mrs?|Ms|Dr|Prof|St|vs|e\.g|i\.e))\.$`)
	// action matches a line that ends with something that a character does, such as *waves*.
	action = regexp.MustCompile(`(?:^|\s)\*[^*\s][^*]*\*$`)
	// leadsOn matches the end of a line that announces more.
	leadsOn = regexp.MustCompile(`[,;:，、：；(][*_"”]*$`)
)

const fence = "```"

// Ending says how a reply's text came to end.
type Ending int

// The endings.
const (
	// Natural is by an end token or a stop word.
	Natural Ending = iota
	// Trimmed is by the token limit, after which the text went back to a whole sentence or line.
	Trimmed
	// Halved is Trimmed where that took more than half of the text.
	Halved
	// Broken is by the token limit, wherever that fell.
	Broken
)

// TrimUnfinished returns a reply that a token limit has cut, up to its last whole sentence or line. A text
// that has neither stays Broken.
func TrimUnfinished(text string) (string, Ending) {
	// whole is the end of the last sentence or of a line that stands alone, and line that of any line.
	var whole, line, offset int
	inCode := false
	for raw := range strings.Lines(text) {
		content := strings.TrimRight(raw, " \t\r\n")
		end, complete := offset+len(content), strings.HasSuffix(raw, "\n")
		isFence := strings.HasPrefix(strings.TrimSpace(content), fence)
		inCode = inCode != isFence
		if at := lastSentenceEnd(content); at > 0 && !inCode {
			whole = offset + at
		}
		switch {
		case content == "" || isFence && inCode:
		case complete && inCode:
			line = end
		case isFence, complete && !leadsOn.MatchString(content):
			whole = end
		case complete && (whole == 0 || strings.HasSuffix(content, ",")):
			line = end
		}
		offset += len(raw)
	}
	// Verse and code may run over many lines, which are then worth more than a full stop or a closed block.
	if line > 2*whole {
		whole = line
	}
	switch {
	case whole == 0:
		return strings.TrimSpace(text), Broken
	case 2*whole < len(text):
		return strings.TrimSpace(text[:whole]), Halved
	}
	return strings.TrimSpace(text[:whole]), Trimmed
}

// lastSentenceEnd returns the offset just after a line's last whole sentence, or 0.
func lastSentenceEnd(line string) (end int) {
	if action.MatchString(line) {
		return len(line)
	}
	for _, match := range sentenceEnd.FindAllStringSubmatchIndex(line, -1) {
		if at := max(match[3], match[5]); !falseEnd.MatchString(line[:at]) {
			end = at
		}
	}
	return end
}

// endsInWord matches a text that stops after a letter.
var endsInWord = regexp.MustCompile(`\pL$`)

// breaksOff reports whether a text stops short: it announces more, or it
// begins a sentence after a punctuated one and does not end it.
func breaksOff(text string) bool {
	last := text[strings.LastIndexByte(text, '\n')+1:]
	return leadsOn.MatchString(last) || endsInWord.MatchString(last) && lastSentenceEnd(last) > 0
}
