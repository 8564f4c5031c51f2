package battlelog

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// maxCaseWarnings is how many pairs of names that differ only in case are listed.
const maxCaseWarnings = 20

// names numbers the models of a log.
type names struct {
	list   []string
	byName map[string]int32
	// bySpelling holds the bytes as they stand in the file, so that each spelling is cleaned only once.
	bySpelling map[string]int32
	limit      int
	// unguard is set for CSV, where an export may have put an apostrophe before a name.
	unguard bool
	// guessed is the first name that was not UTF-8.
	guessed string
}

func newNames(limit int) *names {
	return &names{byName: map[string]int32{}, bySpelling: map[string]int32{}, limit: limit}
}

// index returns the number of the model that a field on a line names.
func (n *names) index(line int, field string, spelling []byte) (int32, error) {
	if i, ok := n.bySpelling[string(spelling)]; ok {
		return i, nil
	}
	name := n.clean(string(spelling))
	switch {
	case name == "":
		return 0, lineFault(line, "has no name for %s.", field)
	case len(name) > MaxNameBytes:
		return 0, lineFault(line, "has a name of more than %d bytes for %s: %s.", MaxNameBytes, field, quote(name))
	case strings.ContainsRune(name, 0):
		return 0, lineFault(line, "has a NUL character in the name for %s: %s.", field, quote(name))
	}
	i, ok := n.byName[name]
	if !ok {
		if len(n.list) == n.limit {
			return 0, fault.New(fault.LimitExceeded, "Line %d names one model more than the limit of %d.", line, n.limit)
		}
		i = int32(len(n.list))
		n.list, n.byName[name] = append(n.list, name), i
	}
	if n.guessed == "" && !utf8.Valid(spelling) {
		n.guessed = name
	}
	if len(spelling) <= 2*MaxNameBytes && len(n.bySpelling)/2 < n.limit {
		n.bySpelling[string(spelling)] = i
	}
	return i, nil
}

// clean removes the differences that nobody can see.
func (n *names) clean(spelling string) string {
	name := strings.ReplaceAll(toUTF8(spelling), "\u00a0", " ")
	name = strings.TrimFunc(name, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' })
	if n.unguard {
		name = unguardCell(name)
	}
	return strings.Clone(norm.NFC.String(name))
}

// toUTF8 reads what is not UTF-8 as Windows-1252, which is what Excel writes in the West.
func toUTF8(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var decoded strings.Builder
	for _, b := range []byte(text) {
		r := charmap.Windows1252.DecodeByte(b)
		if r == utf8.RuneError {
			// The five unassigned bytes must stay apart, or names in some other encoding could merge.
			r = rune(b)
		}
		decoded.WriteRune(r)
	}
	return decoded.String()
}

func (n *names) warnings() []string {
	var warnings []string
	folder, firstByFold, alike := cases.Fold(), make(map[string]string, len(n.list)), 0
	for _, name := range n.list {
		fold := folder.String(name)
		first, ok := firstByFold[fold]
		if !ok {
			firstByFold[fold] = name
		} else if alike++; alike <= maxCaseWarnings {
			warnings = append(warnings, fmt.Sprintf("%s and %s differ only in case, and count as two models.", quote(first), quote(name)))
		}
	}
	if alike > maxCaseWarnings {
		warnings = append(warnings, fmt.Sprintf("%d more names differ from another only in case.", alike-maxCaseWarnings))
	}
	if n.guessed != "" {
		warnings = append(warnings, fmt.Sprintf("Names that are not UTF-8 were read as Windows-1252, such as %s.", quote(n.guessed)))
	}
	return warnings
}
