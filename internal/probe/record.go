package probe

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

// maxRecordBytes bounds the memory of parsing one conversation, and admits one that is all escapes.
const maxRecordBytes = 16 * MaxConversationBytes

// field is a key of an object, and where its value goes.
type field struct {
	// names holds the key and its synonyms.
	names []string
	into  any
}

func key(into any, names ...string) field { return field{names: names, into: into} }

func parseProbe(raw json.RawMessage) (Probe, error) {
	if len(raw) > maxRecordBytes {
		return Probe{}, fault.New(fault.LimitExceeded, "The conversation takes %d bytes, and the limit for its text is %d.", len(raw), MaxConversationBytes).
			WithHint("Leave out the oldest messages.")
	}
	var p Probe
	var messages []json.RawMessage
	c := &p.Conversation
	if f := parseObject(raw, "conversation",
		key(&messages, "messages"), key(&c.BotName, "botName"), key(&c.UserName, "userName"), key(&c.Memory, "memory"),
		key(&c.Prompt, "prompt"), key(&p.Category, "category"), key(&p.Source, "source"), key(new(any), "id"),
	); f != nil {
		return Probe{}, f
	}
	for _, message := range messages {
		if f := addMessage(c, message); f != nil {
			return Probe{}, f
		}
	}
	return p, c.Validate(prompt.Limits{Messages: MaxMessages, Bytes: MaxConversationBytes})
}

func addMessage(c *prompt.Conversation, raw json.RawMessage) *fault.Error {
	var sender, name string
	var content any
	if f := parseObject(raw, "message", key(&sender, "sender", "role"), key(&content, "text", "content"), key(&name, "name"), key(new(any), "weight")); f != nil {
		return f
	}
	text, ok := contentText(content)
	if !ok {
		return invalid("A message has no text, or something other than text.").WithHint(`Give it a string as "text" or "content".`)
	}
	switch strings.ToLower(strings.TrimSpace(sender)) {
	case "user":
		c.UserName, c.Messages = cmp.Or(c.UserName, name), append(c.Messages, prompt.Message{Sender: prompt.User, Text: text})
	case "bot", "assistant":
		c.BotName, c.Messages = cmp.Or(c.BotName, name), append(c.Messages, prompt.Message{Sender: prompt.Bot, Text: text})
	case "system", "developer":
		if c.Memory != "" {
			c.Memory += "\n"
		}
		c.Memory += text
	default:
		return invalid("%.40q is no sender.", sender).WithHint(`Give "sender" as USER or BOT, or "role" as user, assistant or system.`)
	}
	return nil
}

// contentText reads a string, or OpenAI's list of text parts.
func contentText(content any) (string, bool) {
	parts, isList := content.([]any)
	if !isList {
		text, ok := content.(string)
		return text, ok
	}
	texts := make([]string, len(parts))
	for i, part := range parts {
		object, _ := part.(map[string]any)
		text, ok := object["text"].(string)
		if !ok {
			return "", false
		}
		texts[i] = text
	}
	return strings.Join(texts, "\n"), len(parts) > 0
}

// parseObject fills the fields from valid JSON. Unlike json.Unmarshal it takes any style of key,
// and refuses one that comes twice.
func parseObject(raw json.RawMessage, what string, fields ...field) *fault.Error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return invalid("A %s must be a JSON object.", what).WithHint(`A conversation looks like {"messages": [{"sender": "USER", "text": "Hi"}]}.`)
	}
	seen := make([]bool, len(fields))
	for decoder.More() {
		token, _ := decoder.Token() // The JSON is valid, so this is a key.
		name, _ := token.(string)
		i := slices.IndexFunc(fields, func(f field) bool { return f.matches(name) })
		switch {
		case i < 0:
			return invalid("A %s has no key %.40q.", what, name).WithHint("Its keys are %s.", keyNames(fields))
		case seen[i]:
			return invalid("The %s gives %q twice.", what, fields[i].names[0]).WithHint("Keep one.")
		case decoder.Decode(fields[i].into) != nil:
			return invalid("%q has a value of the wrong type.", name).WithHint(`"messages" takes an array, and the other keys take strings.`)
		}
		seen[i] = true
	}
	return nil
}

func (f field) matches(name string) bool {
	plain := strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, name)
	return slices.ContainsFunc(f.names, func(known string) bool { return strings.EqualFold(known, plain) })
}

func keyNames(fields []field) string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = strings.Join(f.names, " or ")
	}
	return strings.Join(names, ", ")
}
