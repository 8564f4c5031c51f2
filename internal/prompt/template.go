package prompt

import (
	"errors"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
)

// A template is literal text and placeholders in turn.
type template []part

type part struct {
	// text is literal text, or a placeholder's name.
	text        string
	placeholder bool
	// trim drops the white space around a placeholder's value.
	trim bool
	// when holds the conditions of the {if} sections around the part.
	when []condition
}

type condition struct {
	name    string
	negated bool
}

// maxNesting bounds how many {if} sections may be open at once.
const maxNesting = 8

// values holds what the placeholders and conditions stand for.
type values struct {
	Conversation
	message string
	// first is set for the oldest message.
	first bool
}

func (v values) lookup(name string) (text string, known bool) {
	bot, user := v.Names()
	switch name {
	case "bot_name":
		return bot, true
	case "user_name":
		return user, true
	case "memory":
		return v.Memory, true
	case "prompt":
		return v.Prompt, true
	case "message":
		return v.message, true
	}
	return "", false
}

func (v values) test(name string) (holds, known bool) {
	switch name {
	case "bot_name":
		return v.BotName != "", true
	case "user_name":
		return v.UserName != "", true
	case "memory":
		return v.Memory != "", true
	case "prompt":
		return v.Prompt != "", true
	case "persona":
		return v.BotName != "" || v.UserName != "" || v.Memory != "" || v.Prompt != "", true
	case "first":
		return v.first, true
	}
	return false, false
}

// Literal returns the template that renders as the text.
func Literal(text string) string { return strings.NewReplacer("{", "{{", "}", "}}").Replace(text) }

const (
	braceHint   = "Use {bot_name}, {user_name}, {memory}, {prompt} or {message}, and write a literal brace as {{ or }}."
	sectionHint = "Write {if NAME}…{else}…{end}, where NAME is bot_name, user_name, memory, prompt, persona or first."
)

type parser struct {
	parts   template
	literal strings.Builder
	open    []condition
	faults  []error
}

func parseTemplate(text string) (template, error) {
	var p parser
	for text != "" {
		switch {
		case strings.HasPrefix(text, "{{"), strings.HasPrefix(text, "}}"):
			p.literal.WriteByte(text[0])
			text = text[2:]
		case text[0] == '}':
			p.refuse(braceHint, "The template has a } that closes nothing.")
			text = text[1:]
		case text[0] == '{':
			tag, rest, closed := strings.Cut(text[1:], "}")
			text = rest
			if closed {
				p.tag(tag)
			} else {
				p.refuse(braceHint, "The template has a { that is never closed.")
			}
		default:
			p.literal.WriteByte(text[0])
			text = text[1:]
		}
	}
	p.flush()
	if len(p.open) > 0 {
		p.refuse(sectionHint, "The template has an {if} without an {end}.")
	}
	return p.parts, errors.Join(p.faults...)
}

// tag takes what stood between a pair of braces.
func (p *parser) tag(tag string) {
	p.flush()
	last := len(p.open) - 1
	name, opens := strings.CutPrefix(tag, "if ")
	switch {
	case opens:
		p.openSection(name)
	case (tag == "else" || tag == "end") && last < 0:
		p.refuse(sectionHint, "The template has an {%s} without an {if}.", tag)
	case tag == "else":
		p.open[last].negated = !p.open[last].negated
	case tag == "end":
		p.open = p.open[:last]
	default:
		name, trim := strings.CutSuffix(tag, "|trim")
		if _, known := (values{}).lookup(name); !known {
			p.refuse(braceHint, "The template has the unknown placeholder {%s}.", tag)
		}
		p.add(part{text: name, placeholder: true, trim: trim})
	}
}

func (p *parser) openSection(test string) {
	name, negated := strings.CutPrefix(test, "not ")
	if _, known := (values{}).test(name); !known {
		p.refuse(sectionHint, "The template has the unknown condition {if %s}.", test)
	}
	if len(p.open) == maxNesting {
		p.refuse("Nest fewer.", "The template has more than %d {if} sections inside each other.", maxNesting)
	}
	p.open = append(p.open, condition{name, negated})
}

func (p *parser) flush() {
	if p.literal.Len() > 0 {
		p.add(part{text: p.literal.String()})
		p.literal.Reset()
	}
}

func (p *parser) add(next part) {
	next.when = slices.Clone(p.open[:min(len(p.open), maxNesting)])
	p.parts = append(p.parts, next)
}

func (p *parser) refuse(hint, format string, args ...any) {
	p.faults = append(p.faults, fault.New(fault.InvalidTemplate, format, args...).WithHint("%s", hint))
}

// index returns the place of a placeholder's first use, or -1.
func (t template) index(name string) int {
	return slices.IndexFunc(t, func(p part) bool { return p.placeholder && p.text == name })
}

func (t template) uses(name string) bool { return t.index(name) >= 0 }

// render appends the template to segments. Values are never read again, so braces in them stay text.
func (t template) render(segments []model.Segment, v values) []model.Segment {
	fails := func(c condition) bool {
		holds, _ := v.test(c.name)
		return holds == c.negated
	}
	for _, p := range t {
		text := p.text
		if p.placeholder {
			text, _ = v.lookup(p.text)
		}
		if p.trim {
			text = strings.TrimSpace(text)
		}
		if text != "" && !slices.ContainsFunc(p.when, fails) {
			segments = append(segments, model.Segment{Text: text, Template: !p.placeholder})
		}
	}
	return segments
}

func joinSegments(segments []model.Segment) string {
	var text strings.Builder
	for _, s := range segments {
		text.WriteString(s.Text)
	}
	return text.String()
}
