package prompt

import (
	"cmp"
	"context"
	"slices"
	"unicode/utf8"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
)

// Prompt is a model's input.
type Prompt struct {
	// Text is for people to read. In it, a control token that a user typed looks like a real one.
	Text   string
	Tokens []int32
	// Kept is the conversation after truncation.
	Kept Conversation
	Cut  Cut
}

// Cut says what truncation left out.
type Cut struct {
	// MemoryCharacters went from the end of the memory.
	MemoryCharacters int
	// PromptCharacters went from the beginning of the example prompt.
	PromptCharacters int
	// Messages counts the oldest messages that went whole.
	Messages int
	// MessageCharacters went from the beginning of the oldest message that stayed, or from its closing instruction.
	MessageCharacters int
}

// Build renders a conversation that has at least one message into at most maxTokens tokens.
//
// The memory gets at most half of them and loses its end. After that the example prompt loses its
// beginning, then the oldest messages go, and at last the newest loses the end of its closing instruction
// and then its own beginning. Template text is never cut.
func Build(ctx context.Context, e *Encoder, f Formatter, c Conversation, maxTokens int) (*Prompt, error) {
	l, err := f.parse()
	if err != nil {
		return nil, err
	}
	t := &trimmer{ctx: ctx, encoder: e.For(f), layout: l, limit: maxTokens}
	kept := t.trim(c, f.TruncateByMessage)
	segments := l.render(kept)
	tokens := t.encode(segments...)
	if t.err != nil {
		return nil, t.err
	}
	if len(tokens) > maxTokens {
		return nil, fault.New(fault.LimitExceeded, "The templates and names alone take %d tokens, and maxInputTokens is %d.", len(tokens), maxTokens).
			WithHint("Raise maxInputTokens, or shorten the templates.")
	}

	lost := func(whole, part string) int { return utf8.RuneCountInString(whole) - utf8.RuneCountInString(part) }
	dropped := len(c.Messages) - len(kept.Messages)
	return &Prompt{Text: joinSegments(segments), Tokens: tokens, Kept: kept, Cut: Cut{
		MemoryCharacters:  lost(c.Memory, kept.Memory),
		PromptCharacters:  lost(c.Prompt, kept.Prompt),
		Messages:          dropped,
		MessageCharacters: lost(c.Messages[dropped].Text, kept.Messages[0].Text),
	}}, nil
}

// trimmer counts whole renderings, since tokens merge across the seams between parts. It keeps the
// first error of the tokenizer, after which its answers mean nothing.
type trimmer struct {
	ctx     context.Context
	encoder *Encoder
	layout  layout
	limit   int
	err     error
}

func (t *trimmer) encode(segments ...model.Segment) (ids []int32) {
	if t.err == nil {
		ids, t.err = t.encoder.Encode(t.ctx, segments...)
	}
	return ids
}

func (t *trimmer) fits(c Conversation) bool { return !t.exceeds(t.limit, t.layout.render(c)...) }

// fitting returns the variant with the largest n up to most that fits, or else variant 0.
func (t *trimmer) fitting(most int, variant func(n int) Conversation) Conversation {
	return variant(largest(most, func(n int) bool { return t.fits(variant(n)) }))
}

func (t *trimmer) trim(c Conversation, byMessage bool) Conversation {
	if t.layout.uses("memory") {
		c.Memory = t.halfAtMost(c.Memory)
	}
	if t.fits(c) {
		return c
	}

	example := []rune(c.Prompt)
	if t.layout.uses("prompt") {
		c.Prompt = ""
	}
	if t.fits(c) {
		return t.fitting(len(example), func(n int) Conversation {
			c.Prompt = tail(example, n)
			return c
		})
	}

	all := c.Messages
	c = t.fitting(len(all), func(n int) Conversation {
		c.Messages = all[len(all)-n:]
		return c
	})
	whole := c.Messages
	if byMessage && len(whole) > 0 {
		return c
	}

	next := all[len(all)-len(whole)-1]
	if len(whole) == 0 && next.InstructionBytes > 0 {
		words := next.Words()
		instruction := []rune(next.Text[len(words.Text):])
		withHead := func(n int) Conversation {
			v := c
			v.Messages = []Message{{Sender: next.Sender, Text: words.Text + string(instruction[:n])}}
			return v
		}
		if t.fits(withHead(0)) && words.Text != "" {
			return t.fitting(len(instruction), withHead)
		}
		next.Text = cmp.Or(words.Text, next.Text)
	}
	text := []rune(next.Text)
	withTail := func(n int) Conversation {
		v := c
		v.Messages = slices.Concat([]Message{{Sender: next.Sender, Text: tail(text, n)}}, whole)
		return v
	}
	if partial := t.fitting(len(text), withTail); partial.Messages[0].Text != "" {
		return partial
	}
	if len(whole) > 0 {
		return c
	}
	// Long templates have left the newest message no room, and it matters more than the memory.
	c.Memory = ""
	return t.fitting(len(text), withTail)
}

func (t *trimmer) halfAtMost(memory string) string {
	room := t.limit/2 + len(t.encode())
	fits := func(text string) bool { return !t.exceeds(room, model.Segment{Text: text}) }
	if fits(memory) {
		return memory
	}
	text := []rune(memory)
	return string(text[:largest(len(text), func(n int) bool { return fits(string(text[:n])) })])
}

func tail(text []rune, n int) string { return string(text[len(text)-n:]) }

// largest returns a number up to most that ok accepted while it refused the next, or 0. Token counts
// rise with length only roughly, so it never returns a number above 0 that it has not tried. It
// grows from below so that no trial is much longer than the answer, however long the input.
func largest(most int, ok func(int) bool) int {
	good, bad := 0, most+1
	for good+1 < bad {
		try := min((good+bad)/2, 4*good+16)
		if ok(try) {
			good = try
		} else {
			bad = try
		}
	}
	return good
}
