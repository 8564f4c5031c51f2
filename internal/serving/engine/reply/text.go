// Package reply turns sampled tokens into text: valid UTF-8, without control tokens, cut before the
// first stop word.
package reply

import (
	"bytes"
	"unicode/utf8"
)

// Text gathers one reply.
type Text struct {
	stops [][]byte
	// partial holds the bytes of a character that is not yet complete.
	partial []byte
	// visible is what a reader gets. full is the same with the control tokens in their places, for
	// the stop words that name one.
	visible, full []byte
	// controls holds the places of the control tokens in full.
	controls []span
	// taken is how much of visible Take has returned.
	taken   int
	stopped bool
}

// span is a range of bytes.
type span struct{ start, end int }

// New returns an empty text that ends before the first of the stop words, none of which is empty.
// A stop word with only white space before it ends nothing: both are dropped.
func New(stops []string) *Text {
	t := &Text{}
	for _, stop := range stops {
		t.stops = append(t.stops, []byte(stop))
	}
	return t
}

// Add appends a token's bytes and reports whether a stop word has ended the text.
func (t *Text) Add(piece []byte, control bool) (stopped bool) {
	oldVisible, oldFull := len(t.visible), len(t.full)
	if control && len(piece) > 0 {
		t.full = append(t.full, piece...)
		t.controls = append(t.controls, span{oldFull, len(t.full)})
	} else {
		t.visible, t.partial = appendValid(t.visible, append(t.partial, piece...))
		t.full = append(t.full, t.visible[oldVisible:]...)
	}

	for {
		stop, found := t.firstStop(oldVisible, oldFull)
		if !found {
			return false
		}
		if !isBlank(t.visible[:stop.start]) {
			t.visible, t.stopped = t.visible[:stop.start], true
			return true
		}
		t.visible = t.visible[stop.end:]
		t.full, t.controls = bytes.Clone(t.visible), nil
		oldVisible, oldFull = 0, 0
	}
}

// firstStop returns the place in visible of the first stop word that reaches past the old lengths.
func (t *Text) firstStop(oldVisible, oldFull int) (first span, found bool) {
	note := func(s span) {
		if !found || s.start < first.start {
			first, found = s, true
		}
	}
	for _, stop := range t.stops {
		if at := indexEndingAfter(t.visible, stop, oldVisible); at >= 0 {
			note(span{at, at + len(stop)})
		}
		if at := indexEndingAfter(t.full, stop, oldFull); at >= 0 && t.holdsControl(span{at, at + len(stop)}) {
			note(span{t.visibleOffset(at), t.visibleOffset(at + len(stop))})
		}
	}
	return first, found
}

func isBlank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }

// Take returns the text since the last Take that can no longer turn out to be part of a stop word.
// White space at the start waits for the first word, since a stop word may still drop it.
func (t *Text) Take() string {
	end := len(t.visible)
	if !t.stopped {
		for _, stop := range t.stops {
			end = min(end, openMatch(t.visible, stop), t.visibleOffset(openMatch(t.full, stop)))
		}
	}
	if end <= t.taken || isBlank(t.visible[:end]) {
		return ""
	}
	piece := t.visible[t.taken:end]
	t.taken = end
	return string(piece)
}

// String returns the whole text, less a last character that is incomplete.
func (t *Text) String() string { return string(t.visible) }

// holdsControl reports whether a whole control token lies in s. A stop word such as "|" does not
// match inside one.
func (t *Text) holdsControl(s span) bool {
	for _, control := range t.controls {
		if s.start <= control.start && control.end <= s.end {
			return true
		}
	}
	return false
}

// visibleOffset converts an offset in full to one in visible.
func (t *Text) visibleOffset(offset int) int {
	hidden := 0
	for _, control := range t.controls {
		hidden += max(0, min(control.end, offset)-control.start)
	}
	return offset - hidden
}

// indexEndingAfter returns where the first stop begins that reaches past old bytes of text, or -1.
func indexEndingAfter(text, stop []byte, old int) int {
	from := max(0, old-len(stop)+1)
	if at := bytes.Index(text[from:], stop); at >= 0 {
		return from + at
	}
	return -1
}

// openMatch returns the first offset from which the rest of text is a beginning of stop.
func openMatch(text, stop []byte) int {
	at := max(0, len(text)-len(stop)+1)
	for !bytes.HasPrefix(stop, text[at:]) {
		at++
	}
	return at
}

// appendValid moves whole characters from raw to text. Each broken sequence becomes one U+FFFD, as
// the Unicode standard recommends.
func appendValid(text, raw []byte) (longer, rest []byte) {
	for utf8.FullRune(raw) {
		r, size := utf8.DecodeRune(raw)
		if r == utf8.RuneError && size == 1 {
			for size < len(raw) && !utf8.FullRune(raw[:size+1]) {
				size++
			}
		}
		text, raw = utf8.AppendRune(text, r), raw[size:]
	}
	return text, raw
}
