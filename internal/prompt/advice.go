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
		if _, known := v.Controls[marker]; !known {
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

// turnEnds reports whether a model that imitates the templates stops between its own message and the user's.
func (l layout) turnEnds(v model.Vocabulary, stoppingWords []string) bool {
	message := part{text: "message", placeholder: true}
	between := l.bot[slices.Index(l.bot, message)+1:]
	if i := slices.Index(l.user, message); i >= 0 {
		between = slices.Concat(between, l.user[:i])
	}
	var names values
	names.botName, names.userName = Conversation{}.Names()
	var text strings.Builder
	for _, s := range between.render(nil, names) {
		text.WriteString(s.Text)
	}

	stops := slices.Clone(stoppingWords)
	for token, id := range v.Controls {
		if slices.Contains(v.Ends, id) {
			stops = append(stops, token)
		}
	}
	return slices.ContainsFunc(stops, func(stop string) bool { return strings.Contains(text.String(), stop) })
}
