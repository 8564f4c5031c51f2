// Package tag checks the labels that an app puts on battles and recorded chats, and breaks a record down by them.
package tag

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

const (
	// MaxCount is the most tags that one request may give. The depth tag comes on top.
	MaxCount = 8
	// MaxLength is the most characters of a tag.
	MaxLength = 64
)

// separator is in no tag, since Parse turns all white space into spaces.
const separator = "\n"

// For returns the tags to store for a conversation: the given ones and that of its depth, sorted and without
// repeats. Faults are at "tags".
func For(given []string, c prompt.Conversation) ([]string, error) {
	if len(given) > MaxCount {
		return nil, fault.New(fault.LimitExceeded, "There are %d tags.", len(given)).WithHint("Use at most %d.", MaxCount).At("tags")
	}
	tags := []string{Depth(c)}
	var faults []error
	for i, text := range given {
		parsed, err := Parse(text)
		if err == nil && IsDepth(parsed) {
			err = fault.New(fault.InvalidInput, "%q is kept for the server, which tags every conversation with its depth.", parsed).
				WithHint("Leave it out, or begin it with another word.")
		}
		tags, faults = append(tags, parsed), append(faults, fault.At(err, fmt.Sprintf("tags.%d", i)))
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	slices.Sort(tags)
	return slices.Compact(tags), nil
}

// Parse returns the one spelling of a tag, so that "Lang: ES" and "lang:es" are the same segment.
func Parse(text string) (string, error) {
	if !utf8.ValidString(text) {
		return "", fault.New(fault.InvalidInput, "The tag is not UTF-8.").WithHint("Use printable text.")
	}
	parsed := Normalize(text)
	switch length := utf8.RuneCountInString(parsed); {
	case length == 0:
		return "", fault.New(fault.InvalidInput, "The tag is empty.").WithHint("Use a label such as lang:es.")
	case length > MaxLength:
		return "", fault.New(fault.LimitExceeded, "The tag has %d characters.", length).WithHint("Use at most %d.", MaxLength)
	case strings.ContainsFunc(parsed, isControl):
		return "", fault.New(fault.InvalidInput, "The tag %+q has a control character.", parsed).WithHint("Use printable text.")
	}
	return parsed, nil
}

// Normalize spells any text as a tag would be: in lower case, composed, with single spaces and none around the first colon.
func Normalize(text string) string {
	text = norm.NFC.String(strings.ToLower(strings.Join(strings.Fields(text), " ")))
	if kind, value, found := strings.Cut(text, ":"); found {
		return strings.TrimSpace(kind) + ":" + strings.TrimSpace(value)
	}
	return text
}

// Category spells the category of a conversation as a tag. A file is not refused for it: what a tag cannot hold is left out.
func Category(text string) string {
	printable := slices.DeleteFunc([]rune(Normalize(text)), isControl)
	return strings.TrimSpace(string(printable[:min(len(printable), MaxLength)]))
}

// isControl covers the marks that reorder the text around them. It lets joiners through, which scripts and emoji need.
func isControl(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// Join puts checked tags into one text, for a column.
func Join(tags []string) string { return strings.Join(tags, separator) }

// Split undoes Join. It never returns nil.
func Split(joined string) []string {
	if joined == "" {
		return []string{}
	}
	return strings.Split(joined, separator)
}
