package battlelog

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/textfile"
)

// maxAlikeWarnings is how many pairs of nearly equal names are listed.
const maxAlikeWarnings = 20

// names numbers the models of a log.
type names struct {
	list   []string
	byName map[string]int32
	// bySpelling holds the bytes as they stand in the file, so that each spelling is cleaned only once.
	bySpelling map[string]int32
	limit      int
	// inTable is set for CSV, where an export may have put an apostrophe before a name.
	inTable bool
	// guessed is the first name that was not UTF-8.
	guessed string
}

func newNames(limit int) *names {
	return &names{byName: map[string]int32{}, bySpelling: map[string]int32{}, limit: limit}
}

// index returns the number of the model that a field on a line names.
func (n *names) index(line int, field field, spelling string) (int32, error) {
	if i, ok := n.bySpelling[spelling]; ok {
		return i, nil
	}
	name := spelling
	if !utf8.ValidString(spelling) {
		decoded, ok := textfile.Windows1252(spelling)
		if !ok {
			return 0, textfile.LineFault(line, "has a name for %s that is not UTF-8.", field).WithHint("Save the file as UTF-8.")
		}
		name, n.guessed = decoded, cmp.Or(n.guessed, n.clean(decoded))
	}
	name = strings.Clone(n.clean(name))
	switch {
	case name == "":
		return 0, textfile.LineFault(line, "has no name for %s.", field)
	case len(name) > MaxNameBytes:
		return 0, textfile.LineFault(line, "has a name of more than %d bytes for %s: %s.", MaxNameBytes, field, quote(name))
	case strings.ContainsRune(name, 0):
		return 0, textfile.LineFault(line, "has a NUL character in the name for %s: %s.", field, quote(name))
	}
	i, ok := n.byName[name]
	if !ok {
		if len(n.list) == n.limit {
			return 0, fault.New(fault.LimitExceeded, "Line %d names one model more than the limit of %d.", line, n.limit)
		}
		i = int32(len(n.list))
		n.list, n.byName[name] = append(n.list, name), i
	}
	if len(spelling) <= 2*MaxNameBytes && len(n.bySpelling)/2 < n.limit {
		n.bySpelling[strings.Clone(spelling)] = i
	}
	return i, nil
}

// clean removes the differences that nobody can see.
func (n *names) clean(spelling string) string {
	name := strings.ReplaceAll(spelling, "\u00a0", " ")
	name = strings.TrimFunc(name, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' })
	return norm.NFC.String(n.unguarded(name))
}

// unguarded takes off the apostrophe that an export may have put before a cell.
func (n *names) unguarded(cell string) string {
	if n.inTable {
		return unguardCell(cell)
	}
	return cell
}

// warnings lists the names that are likely one model typed in two ways. They are not merged, since they may be two.
func (n *names) warnings() []string {
	var warnings []string
	folder, firstByKey, alike := cases.Fold(), make(map[string]string, len(n.list)), 0
	for _, name := range n.list {
		key := strings.TrimRight(strings.Join(strings.Fields(folder.String(norm.NFKC.String(name))), ""), ".,;:")
		first, ok := firstByKey[key]
		if !ok {
			firstByKey[key] = name
			continue
		}
		alike++
		difference := "case"
		if folder.String(first) != folder.String(name) {
			difference = "spacing, width or final punctuation"
		}
		if alike <= maxAlikeWarnings {
			warnings = append(warnings, fmt.Sprintf("%s and %s differ only in %s, and count as two models.", quote(first), quote(name), difference))
		}
	}
	if alike > maxAlikeWarnings {
		warnings = append(warnings, fmt.Sprintf("%d more names differ as little from another.", alike-maxAlikeWarnings))
	}
	if n.guessed != "" {
		warnings = append(warnings, fmt.Sprintf("Names that are not UTF-8 were read as Windows-1252, such as %s.", quote(n.guessed)))
	}
	return warnings
}
