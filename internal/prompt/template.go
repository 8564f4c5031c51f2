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
}

// values holds what the placeholders stand for.
type values struct{ botName, userName, memory, prompt, message string }

func (v values) lookup(name string) (text string, known bool) {
	switch name {
	case "bot_name":
		return v.botName, true
	case "user_name":
		return v.userName, true
	case "memory":
		return v.memory, true
	case "prompt":
		return v.prompt, true
	case "message":
		return v.message, true
	}
	return "", false
}

const braceHint = "Use {bot_name}, {user_name}, {memory}, {prompt} or {message}, and write a literal brace as {{ or }}."

func parseTemplate(text string) (template, error) {
	var (
		parts   template
		literal strings.Builder
		faults  []error
	)
	flush := func() {
		if literal.Len() > 0 {
			parts = append(parts, part{text: literal.String()})
			literal.Reset()
		}
	}
	refuse := func(format string, args ...any) {
		faults = append(faults, fault.New(fault.InvalidTemplate, format, args...).WithHint("%s", braceHint))
	}
	for text != "" {
		switch {
		case strings.HasPrefix(text, "{{"), strings.HasPrefix(text, "}}"):
			literal.WriteByte(text[0])
			text = text[2:]
		case text[0] == '}':
			refuse("The template has a } that closes nothing.")
			text = text[1:]
		case text[0] == '{':
			name, rest, closed := strings.Cut(text[1:], "}")
			if !closed {
				refuse("The template has a { that is never closed.")
			} else if _, known := (values{}).lookup(name); !known {
				refuse("The template has the unknown placeholder {%s}.", name)
			}
			flush()
			parts, text = append(parts, part{text: name, placeholder: true}), rest
		default:
			literal.WriteByte(text[0])
			text = text[1:]
		}
	}
	flush()
	return parts, errors.Join(faults...)
}

func (t template) uses(name string) bool {
	return slices.Contains(t, part{text: name, placeholder: true})
}

// render appends the template to segments. Values are never read again, so braces in them stay text.
func (t template) render(segments []model.Segment, v values) []model.Segment {
	for _, p := range t {
		text := p.text
		if p.placeholder {
			text, _ = v.lookup(p.text)
		}
		if text != "" {
			segments = append(segments, model.Segment{Text: text, Template: !p.placeholder})
		}
	}
	return segments
}
