// Package chattemplate derives a prompt.Formatter from a model's own Jinja chat template.
//
// Nearly every template renders plain chat as an opening, a piece for each turn and a closing cue. So the
// Jinja runs once, at submit, on conversations of markers, and the text between the markers becomes our
// templates. Nothing that a user types ever reaches it.
package chattemplate

import (
	"context"
	"fmt"
	"strings"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

// InexpressibleError says why a template cannot be turned into a Formatter.
type InexpressibleError struct{ Reason string }

// Error returns the reason, as a clause.
func (e *InexpressibleError) Error() string { return e.Reason }

func inexpressible(format string, args ...any) error {
	return &InexpressibleError{fmt.Sprintf(format, args...)}
}

// The texts of the marker conversations. They have both cases, so that a template that changes a message shows it.
const (
	systemMark = "Qz0system7"
	userMark   = "Qz1user7"
	botMark    = "Qz2bot7"
	secondMark = "Qz3user7"
)

// The probes are the conversations that a template is run on, by their place in a job.
const (
	// threeTurns gives all the text around turns.
	threeTurns = iota
	// userOnly and twoTurns have no cue for a reply, and so show where each turn ends.
	userOnly
	twoTurns
	withSystem
	padded
	// The Formatter must agree with the template on threeTurns and on these.
	oneTurn
	sevenTurns
)

type probe struct {
	system string
	turns  []string
	noCue  bool
}

var probes = []probe{
	threeTurns: {turns: []string{userMark, botMark, secondMark}},
	userOnly:   {turns: []string{userMark}, noCue: true},
	twoTurns:   {turns: []string{userMark, botMark}, noCue: true},
	withSystem: {system: systemMark, turns: []string{userMark, botMark, secondMark}},
	padded:     {turns: []string{"\t" + userMark + "\t", "\t" + botMark + "\t", "\t" + secondMark + "\t"}},
	oneTurn:    {turns: []string{"What is 2 + 2?"}},
	sevenTurns: {turns: []string{"Hi!", "Hello.\n\nHow can I help?", `Say "é" & <b>{x}</b>.`, "é", "Again,\nplease", "é é", "Thanks"}},
}

func (p probe) conversation() (c prompt.Conversation) {
	for i, text := range p.turns {
		c.Messages = append(c.Messages, prompt.Message{Sender: []prompt.Sender{prompt.User, prompt.Bot}[i%2], Text: text})
	}
	return c
}

func (p probe) values() map[string]any {
	var messages []map[string]string
	if p.system != "" {
		messages = append(messages, map[string]string{"role": "system", "content": p.system})
	}
	for i, text := range p.turns {
		messages = append(messages, map[string]string{"role": []string{"user", "assistant"}[i%2], "content": text})
	}
	return map[string]any{"messages": messages, "add_generation_prompt": !p.noCue}
}

// Derive returns the Formatter that makes the template's own prompts, with thinking off. The error is an
// *InexpressibleError where there is no such Formatter, and a fault where the template passed a bound.
func Derive(ctx context.Context, t model.ChatTemplate, v model.Vocabulary) (prompt.Formatter, error) {
	if t.Err != nil {
		return prompt.Formatter{}, inexpressible("it cannot be read (%v)", t.Err)
	}
	renderings, err := render(ctx, jobOf(t))
	if err != nil {
		return prompt.Formatter{}, err
	}
	s, err := shapeOf(renderings, v)
	if err != nil {
		return prompt.Formatter{}, err
	}
	if err := verify(s.formatter(v), renderings); err != nil {
		return prompt.Formatter{}, err
	}
	s.closeThinking()
	return s.formatter(v), nil
}

func jobOf(t model.ChatTemplate) job {
	// Jinja2 reads every kind of line break as \n, and drops one at the end.
	source := strings.TrimSuffix(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(t.Source), "\n")
	// Families differ in the name of the switch for thinking. transformers always passes tools and documents.
	j := job{Source: source, Shared: map[string]any{"enable_thinking": false, "thinking": false, "tools": nil, "documents": nil}}
	for role, text := range t.Tokens {
		j.Shared[role] = text
	}
	for _, p := range probes {
		j.Each = append(j.Each, p.values())
	}
	return j
}

func verify(f prompt.Formatter, renderings []rendering) error {
	for _, i := range []int{oneTurn, threeTurns, sevenTurns} {
		text, err := f.Render(probes[i].conversation())
		if err != nil {
			return inexpressible("its own text is longer than the %d KiB of a template", prompt.MaxTemplateBytes>>10)
		}
		if text != renderings[i].Text {
			return inexpressible("what it writes around a message depends on the message or on its place")
		}
	}
	return nil
}
