package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

// Role is the author of a message.
type Role string

// The roles that every server knows.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
)

// Message is one turn.
type Message struct {
	Role    Role   `json:"role"`
	Content string `json:"content"`
}

// The user's turns that are put in where a conversation begins or ends without one.
const (
	openingTurn = "[The chat begins.]"
	closingTurn = "[Go on.]"
)

// bytesPerToken stands in for the server's tokenizer, which we do not have.
const bytesPerToken = 4

func tokensOf(bytes int) int { return (bytes + bytesPerToken - 1) / bytesPerToken }

type estimatingTokenizer struct{}

func (estimatingTokenizer) Tokenize(_ context.Context, text string) ([]int32, error) {
	return make([]int32, tokensOf(len(text))), nil
}

// Messages cuts a conversation to about maxTokens, as a prompt is cut, and returns the Turns of the rest.
func Messages(ctx context.Context, c prompt.Conversation, maxTokens int) ([]Message, error) {
	// The line breaks take the room of the tokens that mark a turn.
	const turn = "{message}\n\n\n\n"
	counted := prompt.Formatter{MemoryTemplate: "{memory}", PromptTemplate: "{prompt}", BotTemplate: turn, UserTemplate: turn, TruncateByMessage: true}
	fitted, err := prompt.Build(ctx, prompt.NewEncoder(model.Vocabulary{}, estimatingTokenizer{}), counted, c, maxTokens)
	if err != nil {
		return nil, fmt.Errorf("cut the conversation: %w", err)
	}
	return Turns(fitted.Kept), nil
}

// Show returns messages as indented JSON, which is how an endpoint's input is shown to its owner.
func Show(messages []Message) string {
	encoded, _ := json.MarshalIndent(messages, "", "  ") // They hold only strings.
	return string(encoded)
}

// Turns returns a system message, if there is anything to say in one, and then turns that alternate from the user's
// to the user's. Many chat templates refuse any other order, and some providers an empty turn.
func Turns(c prompt.Conversation) []Message {
	var messages []Message
	if c.BotName != "" || c.UserName != "" {
		bot, user := c.Names()
		messages = appendTurn(messages, System, fmt.Sprintf("You are %q, talking to %q.", bot, user))
	}
	messages = appendTurn(messages, System, c.Memory)
	messages = appendTurn(messages, System, c.Prompt)
	for _, m := range c.Messages {
		role := User
		if m.Sender == prompt.Bot {
			role = Assistant
		}
		messages = appendTurn(messages, role, m.Text)
	}
	if lastRole(messages) != User {
		messages = appendTurn(messages, User, closingTurn)
	}
	return messages
}

// appendTurn drops a blank text, joins two of one role, and lets the user speak before the assistant.
func appendTurn(messages []Message, role Role, text string) []Message {
	switch {
	case strings.TrimSpace(text) == "":
		return messages
	case len(messages) > 0 && lastRole(messages) == role:
		messages[len(messages)-1].Content += "\n\n" + text
		return messages
	case role == Assistant && lastRole(messages) == System:
		messages = append(messages, Message{Role: User, Content: openingTurn})
	}
	return append(messages, Message{Role: role, Content: text})
}

// lastRole returns System before the first turn.
func lastRole(messages []Message) Role {
	if len(messages) == 0 {
		return System
	}
	return messages[len(messages)-1].Role
}

// withoutSystemRole puts the system message at the head of the user's first turn.
func withoutSystemRole(messages []Message) []Message {
	var turns []Message
	for _, m := range messages {
		if m.Role == System {
			m.Role = User
		}
		turns = appendTurn(turns, m.Role, m.Content)
	}
	return turns
}
