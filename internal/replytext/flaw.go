package replytext

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/prompt"
)

// Flaw is a habit for which a candidate is passed over, however likely its tokens are. The empty one is none.
type Flaw string

// The flaws.
const (
	// Cut is a text that lost most of itself in going back to a whole sentence or line. One that lost less has no
	// flaw: where most candidates reach the token limit, those that end in time tend to be the ones that dodge the question.
	Cut        Flaw = "CUT"
	Unfinished Flaw = "UNFINISHED"
	Loop       Flaw = "LOOP"
	// Repeat says again an earlier turn of either side, and Echo the message that it answers.
	Repeat Flaw = "REPEAT"
	Echo   Flaw = "ECHO"
	Empty  Flaw = "EMPTY"
)

var bySeverity = []Flaw{"", Cut, Unfinished, Loop, Repeat, Echo, Empty}

// Severity is 0 for no flaw, and higher for a worse one.
func (f Flaw) Severity() int { return slices.Index(bySeverity, f) }

const (
	// copiedShare is the share of a reply's word triples that must stand in a message for it to be a copy.
	// An answer that restates its question, as in "The capital of France is Paris", stays well below it.
	copiedShare = 0.8
	// A reply loops where at least loopShare of its triples, and loopTriples of them, have come before in it.
	// A loop may begin late, so its last loopWindow words are also judged alone.
	loopShare   = 0.3
	loopTriples = 4
	loopWindow  = 20
	// It also loops where its last loopTail characters repeat a unit of up to loopUnit.
	loopTail = 32
	loopUnit = 8
	// A reply of up to circleWithin words also loops where it twice has the same circleWords words of the question.
	// A longer one may well come back to its subject.
	circleWords  = 4
	circleWithin = 50
)

// Critic finds the flaws of replies to one conversation.
type Critic struct {
	question, earlier corpus
	// questionWords holds the question's words, each between spaces.
	questionWords string
}

// NewCritic reads the conversation once, for any number of replies.
func NewCritic(c prompt.Conversation) *Critic {
	critic := &Critic{question: newCorpus(), earlier: newCorpus()}
	for i, m := range c.Messages {
		if i == len(c.Messages)-1 && m.Sender == prompt.User {
			critic.question.add(m.Text)
			critic.questionWords = spaced(wordsOf(m.Text))
		} else {
			critic.earlier.add(m.Text)
		}
	}
	return critic
}

// Flaw returns a reply's worst flaw.
func (c *Critic) Flaw(text string, ending Ending) Flaw {
	text = strings.TrimSpace(text)
	words := wordsOf(text)
	switch {
	case text == "":
		return Empty
	case c.question.holds(words) || c.asksBack(text, words):
		return Echo
	case c.earlier.holds(words):
		return Repeat
	case loops(text, words) || c.circles(words):
		return Loop
	case ending == Broken || breaksOff(text):
		return Unfinished
	case ending == Halved:
		return Cut
	}
	return ""
}

// asksBack reports whether a reply only asks the user's own words back. Without the question mark,
// a word or two of them may well be the answer.
func (c *Critic) asksBack(text string, words []string) bool {
	return strings.ContainsAny(text, "?？") && strings.Contains(c.questionWords, spaced(words))
}

// circles reports whether a reply says a phrase of the question twice. Each copy raises its likelihood, and none answers.
func (c *Critic) circles(words []string) bool {
	seen := map[[circleWords]string]bool{}
	for i := circleWords; i <= len(words) && len(words) <= circleWithin; i++ {
		phrase := [circleWords]string(words[i-circleWords : i])
		if seen[phrase] && c.question.triples[triple(phrase[:3])] && c.question.triples[triple(phrase[1:])] {
			return true
		}
		seen[phrase] = true
	}
	return false
}

func spaced(words []string) string { return " " + strings.Join(words, " ") + " " }

// unspaced holds the scripts that put no spaces between words.
const unspaced = `\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}`

// word matches one character of those, a word of any other script, or a number.
var word = regexp.MustCompile(`[` + unspaced + `]|(?:[^\PL` + unspaced + `]\pM*)+|\pN+`)

// wordsOf drops case and punctuation, unless that leaves nothing.
func wordsOf(text string) []string {
	if words := word.FindAllString(strings.ToLower(text), -1); words != nil {
		return words
	}
	return strings.Fields(text)
}

type triple [3]string

func triplesOf(words []string) []triple {
	var triples []triple
	for i := 3; i <= len(words); i++ {
		triples = append(triples, triple(words[i-3:i]))
	}
	return triples
}

// A corpus is some messages, as wholes and as their word triples.
type corpus struct {
	messages map[string]bool
	triples  map[triple]bool
}

func newCorpus() corpus { return corpus{map[string]bool{}, map[triple]bool{}} }

func (c corpus) add(text string) {
	words := wordsOf(text)
	c.messages[spaced(words)] = true
	for _, t := range triplesOf(words) {
		c.triples[t] = true
	}
}

// holds reports whether the words are one of the messages, or nearly all copied from them.
func (c corpus) holds(words []string) bool {
	triples, copied := triplesOf(words), 0
	for _, t := range triples {
		if c.triples[t] {
			copied++
		}
	}
	return c.messages[spaced(words)] || copied > 0 && float64(copied) >= copiedShare*float64(len(triples))
}

func repeats(words []string) bool {
	triples, distinct := triplesOf(words), map[triple]bool{}
	for _, t := range triples {
		distinct[t] = true
	}
	again := len(triples) - len(distinct)
	return again >= loopTriples && float64(again) >= loopShare*float64(len(triples))
}

func loops(text string, words []string) bool {
	if repeats(words) || repeats(words[max(0, len(words)-loopWindow):]) {
		return true
	}
	characters := []rune(text)
	if len(characters) < loopTail {
		return false
	}
	tail := characters[len(characters)-loopTail:]
	for unit := 1; unit <= loopUnit; unit++ {
		if slices.Equal(tail[unit:], tail[:loopTail-unit]) {
			return true
		}
	}
	return false
}
