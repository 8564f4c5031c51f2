package terminal

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// Table aligns rows of cells. Free text belongs in the last column, where its width moves no other.
type Table struct{ columns *tabwriter.Writer }

// NewTable starts a table, with a row of headings if there are any.
func NewTable(w io.Writer, headings ...any) Table {
	t := Table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	if len(headings) > 0 {
		t.Row(headings...)
	}
	return t
}

// Row adds a row.
func (t Table) Row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = Line(fmt.Sprint(cell))
	}
	fmt.Fprintln(t.columns, strings.TrimRight(strings.Join(texts, "\t"), "\t"))
}

// Flush prints the table.
func (t Table) Flush() error { return t.columns.Flush() }

// Or returns what a pointer points to, or else the fallback.
func Or[T any](value *T, fallback T) T {
	if value == nil {
		return fallback
	}
	return *value
}

// Percent writes a share, or a dash for none.
func Percent(share *float64) string {
	if share == nil {
		return "-"
	}
	return strings.Replace(fmt.Sprintf("%.1f%%", 100**share), "100.0", "100", 1)
}
