// Package terminal prints for people. Text from models, users and servers goes through it, so that
// none of it can move the cursor, set a title or reorder a line.
package terminal

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// Line writes the characters that a terminal would act on as JSON escapes, line breaks too.
func Line(text string) string { return escape(text, "") }

// Block is Line that keeps line breaks and tabs.
func Block(text string) string { return escape(text, "\n\t") }

// Indented is Block whose further lines have a margin, so that they cannot pass for the program's own.
func Indented(text string, margin int) string {
	return strings.ReplaceAll(Block(text), "\n", "\n"+strings.Repeat(" ", margin))
}

func escape(text, kept string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) && !strings.ContainsRune(kept, r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// JSON prints a value over several lines.
func JSON(w io.Writer, value any) error { return printJSON(w, value, "  ") }

// JSONLine prints a value on one line.
func JSONLine(w io.Writer, value any) error { return printJSON(w, value, "") }

func printJSON(w io.Writer, value any, indent string) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(w, Block(text.String()))
	return err
}

// Is reports whether a stream is a terminal.
func Is(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Copy passes data on as it is, except to a terminal, which gets it as by Block.
func Copy(w io.Writer, r io.Reader) (read int64, err error) {
	if !Is(w) {
		return io.Copy(w, r)
	}
	for lines := bufio.NewReader(r); err == nil; {
		var line string
		line, err = lines.ReadString('\n')
		read += int64(len(line))
		fmt.Fprint(w, Block(strings.ReplaceAll(line, "\r\n", "\n")))
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return read, err
}

// Say prints a line, which on a terminal is broken between words.
func Say(w io.Writer, format string, args ...any) {
	text := Line(fmt.Sprintf(format, args...))
	if Is(w) {
		text = wrap(text, 0, widthOf(w))
	}
	fmt.Fprintln(w, text)
}

// wrap is Indented that also breaks long lines between words.
func wrap(text string, margin, width int) string {
	var lines []string
	for paragraph := range strings.SplitSeq(Block(text), "\n") {
		words := strings.Split(paragraph, " ")
		line := words[0]
		for _, word := range words[1:] {
			if margin+len([]rune(line+word))+1 < width {
				line += " " + word
			} else {
				lines, line = append(lines, line), word
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n"+strings.Repeat(" ", margin))
}
