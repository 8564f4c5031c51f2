package battlelog

import (
	"bytes"
	"errors"
	"io"
)

// maxColumns keeps a line of nothing but separators from taking many times its size in memory.
const maxColumns = 1 << 16

var (
	errRowIncomplete = errors.New("has a quote that is never closed")
	errAfterQuote    = errors.New("has text after a closing quote")
	errTooManyCells  = errors.New("has more than 65,536 cells")
)

// rowSplitter cuts CSV rows into cells. Unlike encoding/csv it works within the input's limit, takes lone CRs
// as line ends and spaces round quotes, and allocates nothing for a row.
type rowSplitter struct {
	separator byte
	// cells point into the text, or into unescaped, and last until the next split.
	cells     [][]byte
	unescaped []byte
}

// readRow splits the next row, and returns its line.
func (s *rowSplitter) readRow(in *input) (line int, err error) {
	for last := false; ; {
		size, err := s.split(in.unread, last)
		switch {
		case err == nil && size > in.limit:
			return 0, in.tooLong()
		case err == nil:
			line = in.line
			in.skip(size + lineEndSize(in.unread[size:]))
			return line, nil
		case last || !errors.Is(err, errRowIncomplete):
			return 0, lineFault(in.line, "%v.", err).
				WithHint("Put quotes round a whole cell, and write a quote inside it twice.")
		}
		err = in.fill()
		if last = errors.Is(err, io.EOF) && len(in.unread) > 0; err != nil && !last {
			return 0, err
		}
	}
}

// split reads the row that the text starts with, and returns its size without the line end. Unless the text is
// the last of the file, a row is complete only if a byte follows the start of its line end.
func (s *rowSplitter) split(text []byte, last bool) (int, error) {
	s.cells, s.unescaped = s.cells[:0], s.unescaped[:0]
	for at := 0; len(s.cells) < maxColumns; at++ {
		at = skipSpaces(text, at)
		if at < len(text) && text[at] == '"' {
			end, closed := s.quotedCell(text, at+1)
			if !closed {
				return 0, errRowIncomplete
			}
			at = skipSpaces(text, end)
		} else {
			at = s.plainCell(text, at)
		}
		switch {
		case at+1 >= len(text) && !last:
			return 0, errRowIncomplete
		case at == len(text) || text[at] == '\n' || text[at] == '\r':
			return at, nil
		case text[at] != s.separator:
			return 0, errAfterQuote
		}
	}
	return 0, errTooManyCells
}

func (s *rowSplitter) plainCell(text []byte, start int) (end int) {
	end = len(text)
	for i, b := range text[start:] {
		if b == s.separator || b == '\n' || b == '\r' {
			end = start + i
			break
		}
	}
	s.cells = append(s.cells, text[start:end])
	return end
}

// quotedCell takes the cell whose content begins at start, and returns the place after its closing quote.
func (s *rowSplitter) quotedCell(text []byte, start int) (end int, closed bool) {
	first := len(s.unescaped)
	for {
		size := bytes.IndexByte(text[start:], '"')
		if size < 0 {
			return 0, false
		}
		end = start + size + 1
		if end < len(text) && text[end] == '"' {
			s.unescaped, start = append(s.unescaped, text[start:end]...), end+1
			continue
		}
		cell := text[start : end-1]
		if len(s.unescaped) > first {
			s.unescaped = append(s.unescaped, cell...)
			cell = s.unescaped[first:]
		}
		s.cells = append(s.cells, cell)
		return end, true
	}
}

func skipSpaces(text []byte, at int) int {
	for at < len(text) && text[at] == ' ' {
		at++
	}
	return at
}

// width returns the number of cells up to the last that is not blank.
func (s *rowSplitter) width() int {
	n := len(s.cells)
	for n > 0 && len(bytes.TrimSpace(s.cells[n-1])) == 0 {
		n--
	}
	return n
}
