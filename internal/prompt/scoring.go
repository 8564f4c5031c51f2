package prompt

import (
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tiltyard/tiltyard/internal/model"
)

// bytesPerToken is more than any real text averages. It bounds how much of a long conversation is
// tokenized only to be cut.
const bytesPerToken = 32

// Scoring says how a reward model reads a conversation and a reply.
type Scoring struct {
	Formatter Formatter
	// Ending follows the reply, and may hold control tokens.
	Ending    string
	MaxTokens int
}

// ForScoring returns a classifier's inputs: the end of the conversation followed by each candidate. Where
// an input was cut, its Text begins within a few characters of its first token.
//
// All candidates lose the same tokens from the left, as many as the longest needs. They are thus
// judged on the same context, and the engine reads it once.
func ForScoring(ctx context.Context, e *Encoder, s Scoring, c Conversation, candidates []string) ([]Prompt, error) {
	l, err := s.Formatter.parse()
	if err != nil {
		return nil, err
	}
	e = e.For(s.Formatter)
	t := &trimmer{ctx: ctx, encoder: e, layout: l}

	c.Messages = Newest(c.Messages, s.MaxTokens*bytesPerToken)
	if s.Formatter.TruncateByMessage {
		all, longest := c.Messages, slices.MaxFunc(candidates, func(a, b string) int { return len(a) - len(b) })
		kept := largest(len(all), func(n int) bool {
			c.Messages = all[len(all)-n:]
			return !t.exceeds(s.MaxTokens, slices.Concat(l.render(c), s.reply(l, c, longest))...)
		})
		c.Messages = all[len(all)-max(kept, 1):]
	}

	conversation := t.ending(s.MaxTokens, l.render(c))
	input := func(candidate string) []model.Segment { return slices.Concat(conversation, s.reply(l, c, candidate)) }
	inputs, excess := make([]Prompt, len(candidates)), 0
	for i, candidate := range candidates {
		inputs[i].Tokens = t.encode(input(candidate)...)
		excess = max(excess, len(inputs[i].Tokens)-s.MaxTokens)
	}
	// The conversation's last token may merge with a candidate's first, so it is not shared.
	frame := len(e.vocabulary.Prefix) + len(e.vocabulary.Suffix)
	shared := min(excess, max(0, len(t.encode(conversation...))-frame-1))
	sharedCharacters := t.charactersOf(conversation, frame, shared)
	for i, candidate := range candidates {
		whole, segments := inputs[i].Tokens, input(candidate)
		inputs[i].Tokens = e.vocabulary.CutLeft(whole, min(len(whole)-shared, s.MaxTokens))
		lost := sharedCharacters
		if dropped := len(whole) - len(inputs[i].Tokens); dropped > shared {
			lost = t.charactersOf(segments, frame, dropped)
		}
		inputs[i].Text = string([]rune(joinSegments(segments))[lost:])
	}
	return inputs, t.err
}

// reply returns what follows the rendered conversation: a reply and the ending.
func (s Scoring) reply(l layout, c Conversation, reply string) []model.Segment {
	if s.Ending != "" {
		reply = strings.TrimSpace(reply)
	}
	// A cue such as "Bot:" leaves it to the reply to bring the space that the bot's turns have.
	before, _ := l.bot.aroundMessage(c)
	cue := joinSegments(l.response.render(nil, values{Conversation: c}))
	bare := reply != "" && reply == strings.TrimLeftFunc(reply, unicode.IsSpace)
	if bare && strings.HasSuffix(before, " ") && cue != "" && cue == strings.TrimRightFunc(cue, unicode.IsSpace) {
		reply = " " + reply
	}
	return []model.Segment{{Text: reply}, {Text: s.Ending, Template: true}}
}

// aroundMessage returns the text on either side of a turn's message.
func (t template) aroundMessage(c Conversation) (before, after string) {
	const marker = "\x00"
	before, after, _ = strings.Cut(joinSegments(t.render(nil, values{Conversation: c, message: marker})), marker)
	return before, after
}

// ScoringEnding returns what closed each reply when a decoder was trained as a reward model: the end of
// the bot's turn where the format marks that with a control token, and otherwise the end token. It is
// empty if that is the padding token, which transformers passes over.
func ScoringEnding(f Formatter, info model.Info) string {
	ending := info.EndToken
	bot, _ := parseTemplate(f.BotTemplate) // Validate reports its faults.
	_, turnEnd := bot.aroundMessage(Conversation{})
	for control := range info.Vocabulary.Controls {
		if strings.Contains(turnEnd, control) {
			ending = turnEnd
		}
	}
	if id, isToken := info.Vocabulary.Controls[ending]; isToken && info.Vocabulary.Padding != nil && id == *info.Vocabulary.Padding {
		return ""
	}
	return ending
}

// charactersOf counts the characters in the first tokens of some segments. frame is the number of tokens that the encoder adds.
func (t *trimmer) charactersOf(segments []model.Segment, frame, tokens int) int {
	if tokens == 0 {
		return 0
	}
	return largest(utf8.RuneCountInString(joinSegments(segments)), func(n int) bool {
		var start []model.Segment
		for _, s := range segments {
			text := []rune(s.Text)
			text = text[:min(n, len(text))]
			start = append(start, model.Segment{Text: string(text), Template: s.Template})
			n -= len(text)
		}
		return len(t.encode(start...))-frame <= tokens
	})
}

// Newest drops the oldest messages that are not needed to fill maxBytes. The newest always stays.
func Newest(messages []Message, maxBytes int) []Message {
	for i := len(messages) - 1; i > 0; i-- {
		maxBytes -= len(messages[i].Text)
		if maxBytes <= 0 {
			return messages[i:]
		}
	}
	return messages
}
