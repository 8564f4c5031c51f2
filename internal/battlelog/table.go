package battlelog

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/textfile"
)

// maxSeparators bounds the cells of a row, each of which takes encoding/csv about 40 bytes.
const maxSeparators = 1 << 20

// tableReader reads CSV and its relatives.
type tableReader struct {
	log   *Reader
	limit *rowLimit
	// text is also the buffer of rows, which takes from it only the lines of the row that it returns.
	text *bufio.Reader
	rows *csv.Reader
	// line is the last line that has been read.
	line   int
	header header
	record record
}

func newTableReader(log *Reader, text io.Reader, maxRowBytes int) (*tableReader, error) {
	t := &tableReader{log: log, limit: &rowLimit{from: text, maxBytes: maxRowBytes}}
	t.text = bufio.NewReader(t.limit)
	separator, err := t.findHeader()
	if err != nil {
		return nil, err
	}
	t.limit.separators = []rune{separator}
	t.rows = newCSVReader(t.text, separator)
	log.summary.Source = t.header.layout.source
	log.names.inTable = true
	return t, nil
}

// readLine takes a line as it stands.
func (t *tableReader) readLine() (string, error) {
	t.line++
	t.limit.startRow(t.line)
	text, err := t.text.ReadString('\n')
	if errors.Is(err, io.EOF) && text != "" {
		return text, nil
	}
	return text, err
}

func (t *tableReader) read() error {
	start, _ := t.text.Peek(3) // An error comes again with the next read.
	if bytes.HasPrefix(start, []byte("\n")) {
		_, err := t.readLine()
		return err
	}
	// A row may begin with # too, so a comment is known only once it has proved to be no battle.
	mayBeComment := textfile.IsComment(start)
	line := t.line + 1
	cells, err := t.readRow()
	if mayBeComment && len(cells) == 0 && errors.Is(err, csv.ErrBareQuote) {
		return nil
	}
	if err != nil {
		return err
	}
	filled := width(cells)
	if filled == 0 || filled == 1 && (textfile.IsComment([]byte(cells[0])) || cells[0] == "\x1a") {
		return nil
	}
	err = t.addRow(line, cells)
	// Files that were joined have the header again.
	if err != nil && slices.Equal(parseHeader(cells).columns, t.header.columns) {
		return nil
	}
	return err
}

func (t *tableReader) readRow() ([]string, error) {
	t.line++
	t.limit.startRow(t.line)
	offset := t.rows.InputOffset()
	cells, err := t.rows.Read()
	if _, ok := errors.AsType[*csv.ParseError](err); ok {
		return cells, textfile.LineFault(t.line, "has a quote that is never closed, or one in the middle of a cell.").
			WithHint("Put quotes round the whole cell, with no space after them, and write a quote inside it twice.").WithCause(err)
	}
	if err != nil {
		return nil, err
	}
	if int(t.rows.InputOffset()-offset)-len("\n") > t.limit.maxBytes {
		return nil, textfile.TooLongFault(t.line, t.limit.maxBytes)
	}
	first, _ := t.rows.FieldPos(0)
	last, _ := t.rows.FieldPos(len(cells) - 1)
	t.line += last - first + strings.Count(cells[len(cells)-1], "\n")
	return cells, nil
}

func (t *tableReader) addRow(line int, cells []string) error {
	if filled := width(cells); filled > t.header.width {
		return textfile.LineFault(line, "has %d cells, but the header has %d.", filled, t.header.width).
			WithHint("Put quotes round a cell that holds the separator.")
	}
	for _, c := range t.header.columns {
		t.record[c.field] = ""
		if c.index < len(cells) {
			t.record[c.field] = cells[c.index]
		}
	}
	return t.log.addRecord(line, t.header.layout, &t.record)
}

// rowLimit bounds the memory of encoding/csv, which reads a row of any size. It counts what the buffer asks for,
// and so errs by a buffer's size.
type rowLimit struct {
	from     io.Reader
	maxBytes int
	// separators holds each character that may part the cells.
	separators []rune

	line, bytesRead, separatorsRead int
}

func (l *rowLimit) startRow(line int) { l.line, l.bytesRead, l.separatorsRead = line, 0, 0 }

func (l *rowLimit) Read(p []byte) (int, error) {
	if l.bytesRead-len("\n") > l.maxBytes {
		return 0, textfile.TooLongFault(l.line, l.maxBytes)
	}
	n, err := l.from.Read(p)
	l.bytesRead += n
	for _, separator := range l.separators {
		l.separatorsRead += bytes.Count(p[:n], []byte(string(separator)))
	}
	if l.separatorsRead > maxSeparators {
		return 0, fault.New(fault.LimitExceeded, "Line %d starts a row with more than %d separators.", l.line, maxSeparators)
	}
	return n, err
}
