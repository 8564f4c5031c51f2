// Package thinking hides the thinking that reasoning models write into their text, between <think> and </think> or the like.
package thinking

import (
	"regexp"
	"strings"
)

const thinkOpen, thinkClose = "<think>", "</think>"

// closingTags has the tag that ends what each tag opens. A stray </think> opens nothing, and only goes itself.
var closingTags = map[string]string{
	thinkOpen: thinkClose, "<thinking>": "</thinking>", "<thought>": "</thought>", "[THINK]": "[/THINK]", thinkClose: "",
}

// leadsToMention matches the text before a tag that is only spoken of: an opening quote or emphasis, or a sentence that goes on.
var leadsToMention = regexp.MustCompile("((^|[\\s(])[\"'`“‘*]+|[\\pL,] )$")

// followsMention matches the text after such a tag. A reply begins at once, or on a new line.
var followsMention = regexp.MustCompile("^[ \"'`”’*.,;:)]")

var fences = regexp.MustCompile("(?m)^ *```")

// leadBytes is enough of that text.
const leadBytes = 8

func lead(before string) string { return before[max(0, len(before)-leadBytes):] }

// Filter takes a text in pieces, and gives back what lies outside the thinking. Thinking that is never
// closed lasts to the end. The zero value is ready, and serves one goroutine.
type Filter struct {
	// held may be the beginning of a tag.
	held string
	// closing is the tag that is waited for, or empty outside the thinking.
	closing string
	thought bool

	// shown is the end of the visible text, in which inCode is set by an odd number of backticks.
	shown  string
	inCode bool
	// speaksOfTags is set once the text has mentioned a tag, after which none counts.
	speaksOfTags bool
}

// Add returns the visible text that is certain now.
func (f *Filter) Add(piece string) string {
	var visible strings.Builder
	f.held += piece
	for f.held != "" {
		tag, partial := f.tagAhead()
		switch {
		case partial:
			return visible.String()
		case tag != "" && f.closing == "" && (f.inCode || leadsToMention.MatchString(f.shown)):
			f.speaksOfTags = true
		case tag != "" && f.closing == "":
			f.held, f.closing = f.held[len(tag):], closingTags[tag]
		case tag != "":
			f.held, f.closing = f.held[len(tag):], ""
		default:
			// No tag begins before the next bracket.
			end := len(f.held)
			if next := strings.IndexAny(f.held[1:], "<["); next >= 0 {
				end = 1 + next
			}
			if f.closing == "" {
				visible.WriteString(f.held[:end])
				f.shown, f.inCode = lead(f.shown+f.held[:end]), f.inCode != (strings.Count(f.held[:end], "`")%2 == 1)
			} else if strings.TrimSpace(f.held[:end]) != "" {
				f.thought = true
			}
			f.held = f.held[end:]
		}
	}
	return visible.String()
}

// tagAhead returns the tag that the held text begins with, or reports that it may yet become one.
func (f *Filter) tagAhead() (tag string, partial bool) {
	if f.speaksOfTags {
		return "", false
	}
	if f.closing != "" && strings.HasPrefix(f.held, f.closing) {
		return f.closing, false
	}
	if f.closing != "" {
		return "", strings.HasPrefix(f.closing, f.held)
	}
	for opening := range closingTags {
		if strings.HasPrefix(f.held, opening) {
			return opening, false
		}
		partial = partial || strings.HasPrefix(opening, f.held)
	}
	return "", partial
}

// End returns the visible text that Add has held back.
func (f *Filter) End() string {
	if f.closing != "" {
		return ""
	}
	return f.held
}

// Thought reports whether anything but white space has been hidden.
func (f *Filter) Thought() bool { return f.thought }

// CutUnopened splits a whole text at a </think> that no <think> comes before, as when a chat template
// has put the opening tag in the prompt. Without one, the whole text is the rest.
func CutUnopened(text string) (thought, rest string) {
	for from := 0; ; {
		found := strings.Index(text[from:], thinkClose)
		if found < 0 {
			return "", text
		}
		before := text[:from+found]
		from = len(before) + len(thinkClose)
		if strings.Contains(before, thinkOpen) {
			return "", text
		}
		inFence := len(fences.FindAllStringIndex(before, -1))%2 == 1
		if mentioned := inFence || leadsToMention.MatchString(lead(before)) && followsMention.MatchString(text[from:]); !mentioned {
			return before, text[from:]
		}
	}
}

// Strip returns the visible part of a whole text.
func Strip(text string) string {
	var f Filter
	_, rest := CutUnopened(text)
	visible := f.Add(rest)
	return visible + f.End()
}
