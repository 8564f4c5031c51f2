package prompt

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// OpenAIMessage is a message of OpenAI's chat format.
type OpenAIMessage struct {
	Role      string        `json:"role"`
	Name      string        `json:"name"`
	Content   OpenAIContent `json:"content"`
	ToolCalls []any         `json:"tool_calls"`
}

// OpenAIContent is a message's text. In JSON it is a string, null, or a list of parts that are all text.
type OpenAIContent string

// UnmarshalJSON puts each part on a line of its own. Its errors are faults at "messages".
func (c *OpenAIContent) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(c)) == nil {
		return nil
	}
	var parts []struct {
		Type string
		Text *string
	}
	if json.Unmarshal(data, &parts) != nil {
		return fault.New(fault.InvalidInput, "A message's content is neither a text nor a list of parts.").At("messages")
	}
	texts := make([]string, len(parts))
	for i, part := range parts {
		if part.Text == nil {
			return fault.New(fault.InvalidInput, "A message has a part of type %.40q with no text.", part.Type).WithHint("Send only text.").At("messages")
		}
		texts[i] = *part.Text
	}
	*c = OpenAIContent(strings.Join(texts, "\n"))
	return nil
}

// FromOpenAI turns OpenAI's messages into a conversation, and keeps their order:
//
//   - The system messages that open it are the memory.
//   - Those named example_user and example_assistant, and the rest up to the first turn, are the example prompt.
//   - A later one joins the user's turn beside it, or else is one. Few models and providers take a
//     system message there, and some would move it to the top.
//   - Earlier calls of tools and their results are left out.
//
// The speakers have the last names that their messages give. A fault is at "messages".
func FromOpenAI(messages []OpenAIMessage) (Conversation, error) {
	var c Conversation
	for i, m := range messages {
		switch m.role() {
		case "user":
			c.UserName = cmp.Or(m.Name, c.UserName)
		case "assistant":
			c.BotName = cmp.Or(m.Name, c.BotName)
		case "system":
		case "tool":
			if i == len(messages)-1 {
				return Conversation{}, fault.New(fault.InvalidInput, "The last message is the result of a tool, and tools are not supported.").At("messages")
			}
		default:
			return Conversation{}, fault.New(fault.InvalidInput, "A message has the role %.40q.", m.Role).
				WithHint("Use system, developer, user or assistant.").At("messages")
		}
	}

	botName, userName := c.Names()
	exampleSpeakers := map[string]string{"example_user": userName + ": ", "example_assistant": botName + ": "}
	previousRole := ""
	for _, m := range slices.DeleteFunc(slices.Clone(messages), OpenAIMessage.saysNothing) {
		role, text := m.role(), string(m.Content)
		if role == "system" {
			text = exampleSpeakers[m.Name] + text
		}
		last := len(c.Messages) - 1
		switch {
		case role == "system" && last < 0 && (c.Prompt != "" || exampleSpeakers[m.Name] != ""):
			c.Prompt = join(c.Prompt, "\n", text)
		case role == "system" && last < 0:
			c.Memory = join(c.Memory, "\n\n", text)
		case role == "assistant":
			c.Messages = append(c.Messages, Message{Sender: Bot, Text: text})
		case last >= 0 && c.Messages[last].Sender == User && (role == "system" || previousRole == "system"):
			c.Messages[last] = extend(c.Messages[last], text, role == "system")
		default:
			c.Messages = append(c.Messages, Message{Sender: User, Text: text})
		}
		previousRole = role
	}
	return c, nil
}

func extend(m Message, text string, isInstruction bool) Message {
	longer := Message{Sender: m.Sender, Text: join(m.Text, "\n\n", text)}
	if isInstruction {
		longer.InstructionBytes = len(longer.Text) - len(m.Words().Text)
	}
	return longer
}

// role returns one spelling for each kind of message.
func (m OpenAIMessage) role() string {
	switch role := strings.ToLower(strings.TrimSpace(m.Role)); role {
	case "developer":
		return "system"
	case "function":
		return "tool"
	default:
		return role
	}
}

func (m OpenAIMessage) saysNothing() bool {
	return m.role() == "tool" || (m.Content == "" && (m.role() == "system" || len(m.ToolCalls) > 0))
}

// join puts the separator only between two texts.
func join(first, separator, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + separator + second
}
