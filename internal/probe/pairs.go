package probe

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/settings"
	"github.com/tiltyard/tiltyard/internal/textfile"
)

const pairHint = `Write each as {"prompt": "Hi", "chosen": "Hello!", "rejected": "What?"}, with texts or with lists of messages.`

// Pair is a conversation with two answers, of which somebody preferred one. ID, Chat and Voter may be empty.
type Pair struct {
	Conversation     prompt.Conversation
	Chosen, Rejected string
	ID, Chat, Voter  string
}

// ReadPairs hands each pair of a file of JSON or JSON Lines to add, whose error ends the reading. Each fault names
// a line, and reading stops at broken syntax or at the twentieth bad pair.
func ReadPairs(file io.Reader, add func(Pair) error) (warnings []string, err error) {
	r, objects := &reader{}, textfile.NewObjects(textfile.NewReader(file), settings.MaxBytes)
	var faults []error
	for count := 0; len(faults) < maxFaults; count++ {
		object, err := objects.Next()
		if errors.Is(err, io.EOF) && count == 0 {
			return nil, invalid("The file holds no pair.").WithHint(pairHint)
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, errors.Join(append(faults, err)...)
		}
		p, err := r.pair(object.JSON)
		if err != nil {
			faults = append(faults, onLine(object.Line, err))
			continue
		}
		if err := add(p); err != nil {
			return nil, err
		}
	}
	return r.warnings(), errors.Join(faults...)
}

func (r *reader) pair(text string) (Pair, error) {
	if !utf8.ValidString(text) {
		return Pair{}, invalid("The pair is not UTF-8 text.").WithHint("Save the file as UTF-8.")
	}
	r.err = nil
	o := r.object(gjson.Parse(text))
	chosen, rejected := o.take("chosen", "preferred_output"), o.take("rejected", "non_preferred_output")
	if !chosen.Exists() || !rejected.Exists() {
		return Pair{}, invalid(`The pair needs both "chosen" and "rejected".`).WithHint(pairHint)
	}
	p := Pair{ID: o.take("id").Str, Chat: o.text("chat_id"), Voter: o.text("voter")}
	// Our own exports say where each pair came from.
	for _, key := range []string{"time", "signal", "chosen_model", "rejected_model"} {
		o.take(key)
	}

	isPlain := chosen.Type != gjson.JSON && rejected.Type != gjson.JSON && !o.peek("prompt").IsArray() && !o.peek("input").IsObject()
	if isPlain && !o.has("messages", "conversations", "conversation", "instruction") {
		opening := cmp.Or(o.text("prompt"), o.text("question"), o.text("input"))
		p.Conversation, p.Chosen, p.Rejected = plainPair(opening, r.text("chosen", chosen), r.text("rejected", rejected))
		p.Conversation.Memory = joinLines(o.text("system"), p.Conversation.Memory)
	} else {
		p.Conversation, p.Chosen, p.Rejected = r.conversationalPair(o, r.answer(chosen), r.answer(rejected))
	}
	p.Chosen, p.Rejected = strings.TrimSpace(p.Chosen), strings.TrimSpace(p.Rejected)
	o.passOverRest("prompt", "chat_id")
	return p, r.err
}

// answer reads one side of a pair: a text, a message or a list of messages.
func (r *reader) answer(value gjson.Result) []prompt.OpenAIMessage {
	if value.Type != gjson.JSON {
		return []prompt.OpenAIMessage{say("assistant", r.text("chosen", value))}
	}
	side := &object{reader: r, members: []member{{"messages", "messages", value}}}
	return r.messages(side.list("messages"))
}

// conversationalPair takes the messages with which both sides begin as the prompt, if there are any. Data sets such
// as UltraFeedback then repeat them under other keys.
func (r *reader) conversationalPair(o *object, chosen, rejected []prompt.OpenAIMessage) (c prompt.Conversation, better, worse string) {
	shared := 0
	for shared < min(len(chosen), len(rejected))-1 && chosen[shared].Content == rejected[shared].Content {
		shared++
	}
	opening := chosen[:shared]
	isUser := func(m prompt.OpenAIMessage) bool { return strings.EqualFold(m.Role, "user") }
	if !slices.ContainsFunc(opening, isUser) || o.peek("prompt").IsArray() && !r.repeats(o.peek("prompt"), opening) {
		opening = slices.Concat(r.turns(o), opening)
	} else {
		o.take("prompt")
		o.take("messages")
	}
	better, worse = r.reply(chosen[shared:]), r.reply(rejected[shared:])

	// The reply's speaker names the bot, also where it has not spoken yet.
	named := slices.Concat([]prompt.OpenAIMessage{say("system", o.text("memory", "system"))}, opening, chosen[shared:])
	c, err := prompt.FromOpenAI(named)
	if err != nil {
		r.fail(err)
	}
	if r.err != nil {
		return c, "", ""
	}
	c.Messages = c.Messages[:max(0, len(c.Messages)-1)]
	c.BotName, c.UserName = cmp.Or(o.text("botName"), c.BotName), cmp.Or(o.text("userName"), c.UserName)
	return c, better, worse
}

// repeats reports whether the opening of both sides begins with the prompt's messages.
func (r *reader) repeats(given gjson.Result, opening []prompt.OpenAIMessage) bool {
	messages := r.answer(given)
	sameText := func(a, b prompt.OpenAIMessage) bool { return a.Content == b.Content }
	return len(messages) <= len(opening) && slices.EqualFunc(messages, opening[:len(messages)], sameText)
}

// reply takes what is left of a side after the messages that both share.
func (r *reader) reply(rest []prompt.OpenAIMessage) string {
	if len(rest) != 1 || !strings.EqualFold(rest[0].Role, "assistant") {
		r.fail(invalid(`"chosen" and "rejected" must differ in their last message only, which is the assistant's.`).WithHint(pairHint))
		return ""
	}
	return string(rest[0].Content)
}
