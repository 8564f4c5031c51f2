package battlelog

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// maxTitleLines is how many lines that are not blank may stand above the header.
const maxTitleLines = 50

// tableReader reads CSV and its relatives.
type tableReader struct {
	log    *Reader
	in     *input
	rows   rowSplitter
	header header
	record record
}

// header says where the fields are.
type header struct {
	layout  *layout
	columns []column
	present fieldSet
	// twice holds the fields that have more than one column.
	twice fieldSet
	width int
}

type column struct {
	index int
	field field
}

func newTableReader(log *Reader, in *input) (*tableReader, error) {
	t := &tableReader{log: log, in: in}
	if err := t.findHeader(); err != nil {
		return nil, err
	}
	log.summary.Source = t.header.layout.source
	log.names.unguard = true
	return t, nil
}

// findHeader takes the first line that names all the fields of a layout, with whichever separator does that.
// Trying whole lines keeps a stray quote in a title from swallowing the header.
func (t *tableReader) findHeader() error {
	separators := []byte(",;\t|")
	var closest fieldSet
	var closestLine int
	for titles := 0; titles <= maxTitleLines; {
		text, size, err := t.in.peekLine()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		line := t.in.line
		t.in.skip(size)
		if len(bytes.TrimSpace(text)) > 0 {
			titles++
		}
		if separator, ok := declaredSeparator(text); ok {
			separators = slices.Insert(separators, 0, separator)
		}
		for _, t.rows.separator = range separators {
			if _, err := t.rows.split(text, true); err != nil {
				continue
			}
			if t.header = t.readHeader(); t.header.layout != nil {
				return t.header.check(line)
			}
			if t.header.present.count() > closest.count() {
				closest, closestLine = t.header.present, line
			}
		}
	}
	if missing := missingFields(closest); missing != "" {
		return lineFault(closestLine, "looks like the header, but lacks %s.", missing).WithHint(layoutHint)
	}
	return fault.New(fault.InvalidInput, "The file is not JSON, and has no header of a battle log near its start.").WithHint(layoutHint)
}

// declaredSeparator reads Excel's "sep=;" line.
func declaredSeparator(line []byte) (byte, bool) {
	line = bytes.TrimLeft(line, `"`)
	if len(line) > 4 && bytes.EqualFold(line[:4], []byte("sep=")) && line[4] != '"' && line[4] != ' ' {
		return line[4], true
	}
	return 0, false
}

// readHeader reads the last row as a header. The layout is nil if it is none.
func (t *tableReader) readHeader() header {
	h := header{width: t.rows.width()}
	for i, cell := range t.rows.cells {
		if f := fieldNamed(string(cell)); f != unknownField {
			h.twice |= h.present & setOf(f)
			h.present |= setOf(f)
			h.columns = append(h.columns, column{i, f})
		}
	}
	h.layout = layoutFor(h.present)
	return h
}

func (h header) check(line int) error {
	if twice := h.twice & h.layout.needs; twice != 0 {
		return lineFault(line, "has more than one column for %s.", twice).WithHint("Remove or rename the one that is not meant.")
	}
	return nil
}

func (t *tableReader) read() error {
	line, err := t.rows.readRow(t.in)
	if err != nil {
		return err
	}
	width := t.rows.width()
	if width == 0 {
		return nil
	}
	if err = t.addRow(line, width); err != nil && !t.isFiller(width) {
		return err
	}
	return nil
}

func (t *tableReader) addRow(line, width int) error {
	if width > t.header.width {
		return lineFault(line, "has %d cells, but the header has %d.", width, t.header.width).
			WithHint("Put quotes round a cell that holds the separator.")
	}
	for _, c := range t.header.columns {
		t.record[c.field] = nil
		if c.index < len(t.rows.cells) {
			t.record[c.field] = t.rows.cells[c.index]
		}
	}
	return t.log.addRecord(line, t.header.layout, &t.record)
}

// isFiller reports whether a row that is no battle is a comment, the end-of-file mark of DOS, or the same header
// again, as where files were joined.
func (t *tableReader) isFiller(width int) bool {
	first := t.rows.cells[0]
	if width == 1 && (isRemark(first) || string(first) == "\x1a") {
		return true
	}
	return slices.Equal(t.readHeader().columns, t.header.columns)
}
