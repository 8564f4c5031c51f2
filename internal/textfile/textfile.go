// Package textfile turns the bytes of a user's file into text, and a text of JSON into its objects. No other
// package deals with encodings.
package textfile

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// decoder reads UTF-8 and UTF-16, and drops a byte order mark. Bytes that are neither pass unchanged.
func decoder(start []byte) transform.Transformer {
	if released := releasedDecoder(start); released != nil {
		return released
	}
	return unicode.BOMOverride(transform.Nop)
}

// NewReader decodes a file as it is read. Its first error, also io.EOF, is returned by every later read.
func NewReader(file io.Reader) io.Reader {
	buffered := bufio.NewReaderSize(file, 64<<10)
	start, err := buffered.Peek(4)
	if err != nil {
		return transform.NewReader(io.MultiReader(bytes.NewReader(start), failedReader{err}), decoder(start))
	}
	return transform.NewReader(buffered, decoder(start))
}

type failedReader struct{ err error }

func (f failedReader) Read([]byte) (int, error) { return 0, f.err }

// Bytes decodes what is in memory.
func Bytes(data []byte) []byte {
	decoded, _, _ := transform.Bytes(decoder(data), data) // These decoders never fail.
	return decoded
}

// lineEnds includes what a CRLF becomes when Windows converts it a second time.
var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// Text decodes a whole file and gives it LF line ends. A file that is not text is a fault that names the line.
func Text(data []byte) (string, error) {
	text := lineEnds.Replace(string(Bytes(data)))
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", LineFault(number, "is not UTF-8 text.").WithHint("Save the file as UTF-8.")
		}
	}
	return text, nil
}

// LineFault returns a fault that begins "Line 7 ".
func LineFault(line int, format string, args ...any) *fault.Error {
	return fault.New(fault.InvalidInput, "Line %d "+format, append([]any{line}, args...)...)
}
