package prompt

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/model"
)

// markerPattern matches what looks like a control token of a well-known family.
var markerPattern = regexp.MustCompile(`<\|[^\s|<>]{1,40}\|>|</?s>|\[/?(?:INST|SYSTEM_PROMPT)\]|<(?:start_of_turn|end_of_turn|bos|eos)>`)

// Warnings lists what is allowed in a valid formatter but probably not meant.
func (f Formatter) Warnings(v model.Vocabulary, stoppingWords []string) []string {
	l, _ := f.parse()
	var warnings []string
	markers := markerPattern.FindAllString(f.Text(), -1)
	slices.Sort(markers)
	for _, marker := range slices.Compact(markers) {
		// Some models were trained on markers that are plain text.
		if _, known := v.Controls[marker]; !known && !f.Own {
			warnings = append(warnings, fmt.Sprintf("The templates use %s, which is no control token of this model, so it reads it as plain text.", marker))
		}
	}
	if !l.user.uses("message") {
		warnings = append(warnings, "userTemplate has no {message}, so the model never sees what the user wrote.")
	}
	if !l.bot.uses("message") {
		warnings = append(warnings, "botTemplate has no {message}, so the model never sees its earlier replies.")
	}
	if !l.turnEnds(v, stoppingWords) {
		warnings = append(warnings, "No stop word or end token follows the bot's message in the templates, so replies may run on into the user's turn.")
	}
	return warnings
}

// TurnStops returns the stop words that a valid format needs to end the bot's turn. It needs none if an
// end token follows the bot's message. Otherwise the first line that does follow it serves.
func (f Formatter) TurnStops(v model.Vocabulary) []string {
	l, _ := f.parse()
	if l.turnEnds(v, nil) {
		return []string{}
	}
	gap := l.gap()
	line, _, _ := strings.Cut(strings.TrimSpace(gap), "\n")
	if line == "" || len(line) > maxStopBytes {
		return []string{"\n"}
	}
	if marker := markerPattern.FindString(line); marker != "" && strings.HasPrefix(line, marker) {
		return []string{marker}
	}
	// A word such as "User:" ends the turn only at the start of a line.
	if lead, _, _ := strings.Cut(gap, line); strings.HasSuffix(lead, "\n") {
		return []string{"\n" + line}
	}
	return []string{line}
}

// maxStopBytes is the length of the longest stop word that TurnStops derives, less its line break.
const maxStopBytes = 64

// gap returns the text between the bot's message and the user's next one.
func (l layout) gap() string {
	between := l.bot[l.bot.index("message")+1:]
	if i := l.user.index("message"); i >= 0 {
		between = slices.Concat(between, l.user[:i])
	}
	return joinSegments(between.render(nil, values{}))
}

// turnEnds reports whether a model that imitates the templates stops between its own message and the user's.
func (l layout) turnEnds(v model.Vocabulary, stoppingWords []string) bool {
	stops := slices.Clone(stoppingWords)
	for token, id := range v.Controls {
		if slices.Contains(v.Ends, id) {
			stops = append(stops, token)
		}
	}
	gap := l.gap()
	return slices.ContainsFunc(stops, func(stop string) bool { return strings.Contains(gap, stop) })
}
