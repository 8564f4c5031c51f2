package terminal

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Style adds emphasis if it is true.
type Style bool

// StyleOf is true for a terminal, unless NO_COLOR is set.
func StyleOf(w io.Writer) Style { return Style(canDraw(w) && os.Getenv("NO_COLOR") == "") }

// Bold is for headings.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Faint is for asides.
func (s Style) Faint(text string) string { return s.paint("2", text) }

// Good is green.
func (s Style) Good(text string) string { return s.paint("32", text) }

// Bad is red.
func (s Style) Bad(text string) string { return s.paint("31", text) }

func (s Style) paint(code, text string) string {
	if !s {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func canDraw(w io.Writer) bool { return Is(w) && os.Getenv("TERM") != "dumb" }

func widthOf(w io.Writer) int {
	if file, ok := w.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return width
		}
	}
	return 80
}
