package arena

import (
	"encoding/json"
	"fmt"

	"github.com/tiltyard/tiltyard/internal/battlelog"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

// AddText puts a stored conversation and its replies in an export. The prompt is in the PYGMALION format, without its empty parts.
func AddText(e *battlelog.Export, conversation, replyA, replyB []byte) error {
	var c prompt.Conversation
	if err := json.Unmarshal(conversation, &c); err != nil {
		return fmt.Errorf("decode the conversation of %s: %w", e.ID, err)
	}
	bot, user := c.Names()
	var text []byte
	if c.Memory != "" {
		text = fmt.Appendf(text, "%s's Persona: %s\n####\n", bot, c.Memory)
	}
	if c.Prompt != "" {
		text = fmt.Appendf(text, "%s\n<START>\n", c.Prompt)
	}
	for _, m := range c.Messages {
		name := user
		if m.Sender == prompt.Bot {
			name = bot
		}
		text = fmt.Appendf(text, "%s: %s\n", name, m.Text)
	}
	e.Conversation, e.Prompt, e.ReplyA, e.ReplyB = json.RawMessage(conversation), string(text)+bot+":", string(replyA), string(replyB)
	return nil
}
