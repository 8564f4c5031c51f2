package battlelog

import (
	"bytes"
	"errors"
	"io"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/internal/fault"
)

const firstBufferBytes = 64 << 10

// ErrLineTooLong is the cause of the fault for a record over Options.MaxLineBytes, so that a caller can say
// how to raise the limit.
var ErrLineTooLong = errors.New("line too long")

// input is a window on a text. It holds one record at a time, within a limit, and counts lines.
type input struct {
	from   io.Reader
	buffer []byte
	// unread is the part of the buffer that has not been taken. It starts on the given line.
	unread []byte
	line   int
	limit  int
	// err is what ended the text.
	err error
}

func newInput(from io.Reader, limit int) *input {
	return &input{from: from, buffer: make([]byte, firstBufferBytes), line: 1, limit: limit}
}

// fill makes the unread part longer, or says why it cannot. It fills the whole buffer, so that a parser that
// starts its record again after each fill still takes linear time.
func (in *input) fill() error {
	// A record of exactly the limit may need a line end of two bytes to be known as complete.
	if len(in.unread)-2 > in.limit {
		return in.tooLong()
	}
	if in.err != nil {
		return in.err
	}
	if len(in.unread) > len(in.buffer)/2 && len(in.buffer)-firstBufferBytes < in.limit {
		in.buffer = make([]byte, min(2*len(in.buffer), in.limit)+firstBufferBytes)
	}
	kept := copy(in.buffer, in.unread)
	size := kept
	for size < len(in.buffer) && in.err == nil {
		var n int
		n, in.err = in.from.Read(in.buffer[size:])
		size += n
	}
	if in.unread = in.buffer[:size]; size == kept {
		return in.err
	}
	return nil
}

func (in *input) tooLong() error {
	return fault.New(fault.LimitExceeded, "Line %d starts a record that is longer than the limit of %s.",
		in.line, humanize.IBytes(uint64(in.limit))).
		WithHint("Look there for a quote or a bracket that is never closed.").WithCause(ErrLineTooLong)
}

// peek returns the next n bytes, or fewer at the end of the text.
func (in *input) peek(n int) ([]byte, error) {
	for len(in.unread) < n {
		if err := in.fill(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	return in.unread[:min(n, len(in.unread))], nil
}

// skip takes n bytes, which must not end between a CR and its LF.
func (in *input) skip(n int) {
	in.line += countLines(in.unread[:n])
	in.unread = in.unread[n:]
}

// peekLine returns the next line, and its size with its end: LF, CRLF or CR. After the last it returns io.EOF.
func (in *input) peekLine() (text []byte, size int, err error) {
	for {
		end := bytes.IndexAny(in.unread, "\r\n")
		if end < 0 || end == len(in.unread)-1 {
			if err := in.fill(); err == nil {
				continue
			} else if !errors.Is(err, io.EOF) || len(in.unread) == 0 {
				return nil, 0, err
			}
		}
		if end < 0 {
			end = len(in.unread)
		}
		if end > in.limit {
			return nil, 0, in.tooLong()
		}
		return in.unread[:end], end + lineEndSize(in.unread[end:]), nil
	}
}

// lineEndSize returns the size of the line end that the text, unless it is empty, starts with.
func lineEndSize(text []byte) int {
	if len(text) > 1 && text[0] == '\r' && text[1] == '\n' {
		return 2
	}
	return min(len(text), 1)
}

func countLines(text []byte) int {
	lines := bytes.Count(text, []byte{'\n'})
	if returns := bytes.Count(text, []byte{'\r'}); returns > 0 {
		lines += returns - bytes.Count(text, []byte("\r\n"))
	}
	return lines
}

// isRemark reports whether a text starts like a comment or the fence of a Markdown code block.
func isRemark(text []byte) bool {
	return bytes.HasPrefix(text, []byte("#")) || bytes.HasPrefix(text, []byte("//")) || bytes.HasPrefix(text, []byte("```"))
}
