package battlelog

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// guardCell puts an apostrophe before a text that a spreadsheet would run as a formula.
func guardCell(text string) string {
	if needsGuard(text) {
		return "'" + text
	}
	return text
}

// unguardCell undoes guardCell.
func unguardCell(text string) string {
	if rest, ok := strings.CutPrefix(text, "'"); ok && needsGuard(rest) {
		return rest
	}
	return text
}

// needsGuard looks past spaces, which some spreadsheets trim, and past apostrophes, so that a text that already
// looks guarded comes back with its own.
func needsGuard(text string) bool {
	text = strings.TrimLeft(text, "'")
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(text, unicode.IsSpace))
	return strings.ContainsRune("=+-@＝＋－＠", first) || strings.IndexAny(text, "\t\r\n") == 0
}
