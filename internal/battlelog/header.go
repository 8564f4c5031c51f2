package battlelog

import (
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/textfile"
)

// maxTitleLines is how many lines that are not blank may stand above the header.
const maxTitleLines = 50

// separatorLine is Excel's "sep=;".
var separatorLine = regexp.MustCompile(`^"*(?i:sep)=([^" \n])`)

// header says where the fields are.
type header struct {
	// layout is nil for a row that is no header.
	layout  *layout
	columns []column
	// twice holds the fields that have more than one column.
	present, twice fieldSet
	width          int
}

type column struct {
	index int
	field field
}

func parseHeader(cells []string) header {
	h := header{width: width(cells)}
	for i, cell := range cells[:h.width] {
		if f := fieldNamed(cell); f != unknownField {
			h.twice |= h.present & setOf(f)
			h.present |= setOf(f)
			h.columns = append(h.columns, column{i, f})
		}
	}
	h.layout = layoutFor(h.present)
	return h
}

// findHeader takes the first line that names all the fields of a layout, and returns the separator with which it
// does. Trying each line alone keeps a stray quote in a title from swallowing the header.
func (t *tableReader) findHeader() (separator rune, err error) {
	separators := []rune(",;\t|")
	problem, mostMatched := fault.New(fault.InvalidInput, "The file is not JSON, and has no header of a battle log near its start."), 0
	for titles := 0; titles <= maxTitleLines; {
		t.limit.separators = separators
		text, err := t.readLine()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return 0, err
		}
		if strings.TrimSpace(text) == "" {
			continue
		}
		titles++
		if declared := separatorLine.FindStringSubmatch(text); declared != nil {
			separators = slices.Insert(separators, 0, []rune(declared[1])[0])
		}
		for _, separator := range separators {
			t.header = parseHeader(splitLine(text, separator))
			if t.header.layout != nil {
				return separator, t.header.check(t.line)
			}
			if missing, matched := missingFields(t.header.present); matched > mostMatched {
				problem, mostMatched = textfile.LineFault(t.line, "looks like the header, but lacks %s.", missing), matched
			}
		}
	}
	return 0, problem.WithHint(layoutHint)
}

// splitLine returns the cells of one line, whatever its quotes.
func splitLine(line string, separator rune) []string {
	row := newCSVReader(strings.NewReader(line), separator)
	row.LazyQuotes = true
	cells, _ := row.Read() // It fails only on a separator that CSV cannot have, and then there are no cells.
	return cells
}

func newCSVReader(text io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(text)
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord = separator, -1, true
	// Trimming would take the tab after an empty cell for a space.
	rows.TrimLeadingSpace = separator != '\t'
	return rows
}

func (h header) check(line int) error {
	if twice := h.twice & h.layout.needs; twice != 0 {
		return textfile.LineFault(line, "has more than one column for %s.", twice).WithHint("Remove or rename the one that is not meant.")
	}
	return nil
}

// width returns the number of cells up to the last that is not blank.
func width(cells []string) int {
	n := len(cells)
	for n > 0 && strings.TrimSpace(cells[n-1]) == "" {
		n--
	}
	return n
}
