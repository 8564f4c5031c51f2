package remote

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/serving/engine/reply"
	"github.com/tiltyard/tiltyard/internal/serving/thinking"
)

// minTokensForText is a limit within which a model that does not think has always written something.
const minTokensForText = 16

// answer gathers the result of one attempt: it hides the thinking, bounds the length and ends at a stop word.
type answer struct {
	attempt attempt
	filter  thinking.Filter
	text    *reply.Text
	// bytes counts the visible text so far, and passed is the part of it that is certain.
	bytes  int
	passed strings.Builder

	// thinking is what the answer has shown.
	thinking Thinking
	// stopped and overlong say why we ended it, and atLimit that the server's token limit did.
	stopped, overlong, atLimit bool
	inputTokens, outputTokens  int
	// left is set for a stream that we did not read to its end, and received counts the bytes of its content.
	left     bool
	received int
}

func newAnswer(a attempt) *answer { return &answer{attempt: a, text: reply.New(a.Stop)} }

func (a *answer) noteThinking() { a.thinking = cmp.Or(a.thinking, MarkedThinking) }

// add takes the next piece of the content.
func (a *answer) add(piece string) {
	a.received += len(piece)
	visible := a.filter.Add(piece)
	if a.filter.Thought() {
		a.noteThinking()
	}
	// Text that the thinking has cut short is better asked for again.
	if !a.atLimit || !a.lacksRoomToThink() {
		a.addVisible(visible)
	}
}

// wantsMore reports whether the rest of a stream is of any use.
func (a *answer) wantsMore() bool {
	return !a.stopped && !a.overlong && !a.lacksRoomToThink()
}

// leave estimates the tokens, which a stream reports only at its end. Reading on would be paid for.
func (a *answer) leave() {
	sent := 0
	for _, m := range a.attempt.Messages {
		sent += len(m.Content)
	}
	a.left = true
	a.inputTokens, a.outputTokens = cmp.Or(a.inputTokens, tokensOf(sent)), cmp.Or(a.outputTokens, tokensOf(a.received))
}

// addWhole takes all the content at once.
func (a *answer) addWhole(content string) {
	thought, rest := thinking.CutUnopened(content)
	if rest == content && a.atLimit && a.attempt.thinking == UnopenedThinking {
		thought, rest = content, ""
	}
	if strings.TrimSpace(thought) != "" {
		a.thinking = UnopenedThinking
	}
	a.add(rest)
}

func (a *answer) addVisible(piece string) {
	if a.stopped || a.overlong {
		return
	}
	if room := a.maxBytes() - a.bytes; a.attempt.MaxTokens > 0 && len(piece) > room {
		a.overlong = strings.TrimSpace(piece[room:]) != ""
		piece = piece[:room] // reply.Text leaves out a last character that is incomplete.
	}
	a.bytes += len(piece)
	a.stopped = a.text.Add([]byte(piece), false)
	a.pass(a.text.Take())
}

// maxBytes stands for MaxTokens. Where the server was given that limit, it is wide enough to cut only
// a server that ignores it.
func (a *answer) maxBytes() int {
	if a.attempt.thinkingTokens > 0 {
		return max(a.attempt.MaxTokens, minTokensForText) * bytesPerToken
	}
	return max(a.attempt.MaxTokens, minTokensForText) * bytesPerToken * 2
}

func (a *answer) pass(piece string) {
	if a.passed.Len() == 0 {
		piece = strings.TrimLeftFunc(piece, unicode.IsSpace)
	}
	a.passed.WriteString(piece)
	if piece != "" && a.attempt.OnText != nil {
		a.attempt.OnText(piece)
	}
}

// lacksRoomToThink reports thinking that the attempt did not allow for, and no text that has been passed on.
func (a *answer) lacksRoomToThink() bool {
	return a.thinking != NoThinking && a.attempt.thinking == NoThinking && a.attempt.MaxTokens > 0 && a.passed.Len() == 0
}

// end passes on what was held back in case more would follow.
func (a *answer) end() {
	a.addVisible(a.filter.End())
	whole := strings.TrimLeftFunc(a.text.String(), unicode.IsSpace)
	a.pass(strings.TrimPrefix(whole, a.passed.String()))
	if a.atLimit && whole == "" && a.attempt.MaxTokens >= minTokensForText {
		a.noteThinking()
	}
}

func (a *answer) truncated() bool { return (a.atLimit || a.overlong) && !a.stopped }

func (a *answer) reply(name string) (Reply, error) {
	if a.passed.Len() > 0 {
		return Reply{Text: a.passed.String(), Truncated: a.truncated(), InputTokens: a.inputTokens, OutputTokens: a.outputTokens}, nil
	}
	if a.atLimit && a.thinking != NoThinking {
		return Reply{}, fault.New(fault.EmptyReply, "The %s used up its %d tokens on thinking, and wrote no reply.", name, a.attempt.MaxTokens+a.attempt.thinkingTokens).
			WithHint("Choose a model that thinks less, or give its server a longer context.")
	}
	return Reply{}, fault.New(fault.EmptyReply, "The %s answered with no text.", name).
		WithHint("Check that the model is a chat model, and that its server uses the model's chat template.")
}
