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

const (
	tableBufferBytes = 64 << 10
	// maxSeparators bounds the cells of a row, each of which takes encoding/csv about 40 bytes.
	maxSeparators = 1 << 20
)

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
	t.text = bufio.NewReaderSize(t.limit, tableBufferBytes)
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
	line := t.line + 1
	cells, err := t.readRow()
	if err != nil {
		return err
	}
	// A row of several cells may begin with # too.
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

// peekLine returns the next line, or nothing if it is longer than the buffer. It lasts while no later line is read.
func (t *tableReader) peekLine() []byte {
	text, _ := t.text.Peek(t.text.Buffered())
	end := bytes.IndexByte(text, '\n')
	if end >= 0 {
		return text[:end+1]
	}
	text, err := t.text.Peek(t.text.Size()) // An error comes again with the next read.
	end = bytes.IndexByte(text, '\n')
	if end < 0 && errors.Is(err, io.EOF) {
		return text
	}
	return text[:end+1]
}

func (t *tableReader) readRow() ([]string, error) {
	t.line++
	t.limit.startRow(t.line)
	firstLine := t.peekLine()
	// encoding/csv would pass over an empty line uncounted.
	if string(firstLine) == "\n" {
		_, err := t.text.Discard(1)
		return nil, err
	}
	offset := t.rows.InputOffset()
	cells, err := t.rows.Read()
	size := int(t.rows.InputOffset() - offset)
	if size-len("\n") > t.limit.maxBytes {
		return nil, textfile.TooLongFault(t.line, t.limit.maxBytes)
	}
	// Comments and tab-separated files have quotes inside plain cells. Only such a line is read with LazyQuotes,
	// under which a quote that is never closed would swallow the rows after it.
	if errors.Is(err, csv.ErrBareQuote) && size == len(firstLine) {
		return splitLine(string(firstLine), t.rows.Comma), nil
	}
	if _, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, textfile.LineFault(t.line, "has a quote that is never closed, or text after a closing quote.").
			WithHint("Put quotes round the whole cell, with no space after them, and write a quote inside it twice.")
	}
	if err != nil {
		return nil, err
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
// and so leaves room for a buffer's size.
type rowLimit struct {
	from     io.Reader
	maxBytes int
	// separators holds each character that may part the cells.
	separators []rune

	line, bytesRead, separatorsRead int
}

func (l *rowLimit) startRow(line int) { l.line, l.bytesRead, l.separatorsRead = line, 0, 0 }

func (l *rowLimit) Read(p []byte) (int, error) {
	if l.bytesRead-tableBufferBytes > l.maxBytes {
		return 0, textfile.TooLongFault(l.line, l.maxBytes)
	}
	if l.separatorsRead-tableBufferBytes > maxSeparators {
		return 0, fault.New(fault.LimitExceeded, "Line %d starts a row with more than %d separators.", l.line, maxSeparators)
	}
	n, err := l.from.Read(p)
	l.bytesRead += n
	for _, separator := range l.separators {
		l.separatorsRead += bytes.Count(p[:n], []byte(string(separator)))
	}
	return n, err
}
