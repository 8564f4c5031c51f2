package prompt

import (
	"errors"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
)

// Formatter is a prompt format. It is stored as JSON.
type Formatter struct {
	MemoryTemplate   string `json:"memoryTemplate"`
	PromptTemplate   string `json:"promptTemplate"`
	BotTemplate      string `json:"botTemplate"`
	UserTemplate     string `json:"userTemplate"`
	ResponseTemplate string `json:"responseTemplate"`
	// TruncateByMessage drops old messages whole instead of cutting inside one.
	TruncateByMessage bool `json:"truncateByMessage"`
	// Own is set where the templates come from the model's own chat template. They then write the BOS token
	// themselves, or not at all, and NameStops applies.
	Own bool `json:"own,omitempty"`
}

// MaxTemplateBytes bounds each template.
const MaxTemplateBytes = 8 << 10

// Validate reports every fault of every template, each with the template's name as its field.
func (f Formatter) Validate() error {
	_, err := f.parse()
	return err
}

// Text returns all templates, one a line, for looking up markers in them.
func (f Formatter) Text() string {
	return strings.Join([]string{f.MemoryTemplate, f.PromptTemplate, f.BotTemplate, f.UserTemplate, f.ResponseTemplate}, "\n")
}

// NameStops returns the stop words that keep a model from writing further turns of a conversation with names.
func (f Formatter) NameStops(c Conversation) []string {
	var stops []string
	for _, name := range []string{c.BotName, c.UserName} {
		if f.Own && name != "" {
			stops = append(stops, "\n"+name+":")
		}
	}
	return stops
}

// Render returns the text of a whole conversation's prompt.
func (f Formatter) Render(c Conversation) (string, error) {
	l, err := f.parse()
	if err != nil {
		return "", err
	}
	return joinSegments(l.render(c)), nil
}

// layout is a parsed Formatter.
type layout struct{ memory, prompt, bot, user, response template }

func (f Formatter) parse() (layout, error) {
	var faults []error
	parse := func(field, text string, perMessage bool) template {
		if len(text) > MaxTemplateBytes {
			faults = append(faults, fault.New(fault.LimitExceeded, "The template has %d bytes.", len(text)).
				WithHint("Use at most %d.", MaxTemplateBytes).At(field))
			return nil
		}
		t, err := parseTemplate(text)
		if !perMessage && t.uses("message") {
			err = errors.Join(err, fault.New(fault.InvalidTemplate, "{message} has no value in this template.").
				WithHint("Use it in botTemplate and userTemplate."))
		}
		faults = append(faults, fault.At(err, field))
		return t
	}
	l := layout{
		memory:   parse("memoryTemplate", f.MemoryTemplate, false),
		prompt:   parse("promptTemplate", f.PromptTemplate, false),
		bot:      parse("botTemplate", f.BotTemplate, true),
		user:     parse("userTemplate", f.UserTemplate, true),
		response: parse("responseTemplate", f.ResponseTemplate, false),
	}
	return l, errors.Join(faults...)
}

func (l layout) uses(name string) bool {
	return l.memory.uses(name) || l.prompt.uses(name) || l.bot.uses(name) || l.user.uses(name) || l.response.uses(name)
}

func (l layout) render(c Conversation) []model.Segment {
	v := values{Conversation: c}
	segments := l.prompt.render(l.memory.render(nil, v), v)
	for i, m := range c.Messages {
		v.message, v.first = m.Text, i == 0
		if m.Sender == Bot {
			segments = l.bot.render(segments, v)
		} else {
			segments = l.user.render(segments, v)
		}
	}
	return l.response.render(segments, values{Conversation: c})
}
