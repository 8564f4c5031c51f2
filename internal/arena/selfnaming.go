package arena

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

// shortestName keeps names such as "a" and "v2" from matching what any reply may say.
const shortestName = 3

// introductions are the words after which a plain word is a name.
var introductions = []string{"i am", "i m", "name is", "name s", "call me", "called", "named", "this is", "as", "by", "from", "based on"}

// namesItself reports whether a reply gives away which of these submissions wrote it.
//
// A name with a digit, or of several words, counts anywhere. A plain word counts only in an introduction,
// and not if it is the name of a character: a model called Llama may talk of llamas, and play one.
func namesItself(reply string, c prompt.Conversation, subs ...*ent.Submission) bool {
	said, cast := " "+words(reply)+" ", " "+words(c.BotName+" "+c.UserName)+" "
	for _, sub := range subs {
		for _, name := range namesOf(sub) {
			if len(name) < shortestName || !strings.Contains(said, " "+name+" ") {
				continue
			}
			if strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
				return true
			}
			introduced := func(lead string) bool { return strings.Contains(said, " "+lead+" "+name+" ") }
			if slices.ContainsFunc(introductions, introduced) && !strings.Contains(cast, " "+name+" ") {
				return true
			}
		}
	}
	return false
}

// namesOf adds the family to a submission's names: Qwen/Qwen2.5-3B-Instruct calls itself Qwen.
func namesOf(sub *ent.Submission) []string {
	names := []string{words(sub.Slug), words(sub.ModelName), words(sub.DisplayName)}
	for _, model := range []string{orEmpty(sub.ModelRepo), sub.EndpointModel} {
		name := words(path.Base(model))
		first, _, _ := strings.Cut(name, " ")
		names = append(names, name, first, strings.TrimRightFunc(first, unicode.IsDigit))
	}
	return names
}

// words returns the runs of letters and digits in lower case, with a space between each two.
func words(s string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), " ")
}
