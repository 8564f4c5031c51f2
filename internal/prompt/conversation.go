// Package prompt turns a conversation into a model's input: templates, presets and truncation.
package prompt

import (
	"cmp"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// Sender is the side that wrote a message.
type Sender string

// The two sides of a conversation.
const (
	User Sender = "USER"
	Bot  Sender = "BOT"
)

// Message is one turn.
type Message struct {
	Sender Sender `json:"sender"`
	Text   string `json:"text"`
	// InstructionBytes counts the end of Text that is an app's closing instruction, and not the user's own words.
	InstructionBytes int `json:"-"`
}

// Words returns the message without any closing instruction.
func (m Message) Words() Message {
	return Message{Sender: m.Sender, Text: m.Text[:len(m.Text)-m.InstructionBytes]}
}

// Conversation is what a model is asked to continue. It is stored as JSON.
type Conversation struct {
	BotName  string `json:"botName,omitempty"`
	UserName string `json:"userName,omitempty"`
	// Memory describes the character.
	Memory string `json:"memory,omitempty"`
	// Prompt is an example of how the character talks.
	Prompt   string    `json:"prompt,omitempty"`
	Messages []Message `json:"messages"`
}

// Names returns the speakers' names, with a default for each that was not given.
func (c Conversation) Names() (bot, user string) {
	return cmp.Or(c.BotName, "Bot"), cmp.Or(c.UserName, "User")
}

// Limits bounds a conversation.
type Limits struct {
	Messages int
	// Bytes counts memory, example prompt and messages together.
	Bytes int
}

// maxNameLength keeps names short, since they stand in templates, which are never cut.
const maxNameLength = 100

// Validate reports every fault of the conversation. Fields are named below "conversation".
func (c Conversation) Validate(limits Limits) error {
	var faults []error
	for _, name := range [][2]string{{"botName", c.BotName}, {"userName", c.UserName}} {
		if n := utf8.RuneCountInString(name[1]); n > maxNameLength {
			faults = append(faults, fault.New(fault.LimitExceeded, "The name has %d characters.", n).
				WithHint("Use at most %d.", maxNameLength).At("conversation."+name[0]))
		}
	}
	switch n := len(c.Messages); {
	case n == 0:
		faults = append(faults, fault.New(fault.InvalidInput, "The conversation has no message.").
			WithHint("Add the message to answer.").At("conversation.messages"))
	case n > limits.Messages:
		return errors.Join(append(faults, fault.New(fault.LimitExceeded, "The conversation has %d messages, and the limit is %d (--max-messages).", n, limits.Messages).
			WithHint("Leave out the oldest.").At("conversation.messages"))...)
	}
	size := len(c.Memory) + len(c.Prompt)
	for i, m := range c.Messages {
		size += len(m.Text)
		if m.Sender != User && m.Sender != Bot {
			faults = append(faults, fault.New(fault.InvalidInput, "%q is no sender.", m.Sender).
				WithHint("Use USER or BOT.").At(fmt.Sprintf("conversation.messages.%d.sender", i)))
		}
	}
	if size > limits.Bytes {
		faults = append(faults, fault.New(fault.LimitExceeded, "The conversation has %d bytes of text, and the limit is %d (--max-conversation).", size, limits.Bytes).
			WithHint("Leave out the oldest messages.").At("conversation"))
	}
	return errors.Join(faults...)
}
