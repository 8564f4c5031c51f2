package probe

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/internal/prompt"
)

const formHint = `Write one such as {"messages": [{"sender": "USER", "text": "Hi"}]}, or use the form of OpenAI, ShareGPT, MT-Bench, Alpaca or a character card.`

// roles holds the names of the speakers that are not OpenAI's.
var roles = map[string]string{
	"human": "user", "prompter": "user",
	"bot": "assistant", "gpt": "assistant", "chatgpt": "assistant", "bard": "assistant", "bing": "assistant", "model": "assistant", "ai": "assistant",
	"function_call": "tool", "observation": "tool",
}

// The keys of a message, with their synonyms.
var senderKeys, textKeys = []string{"sender", "role", "from"}, []string{"text", "content", "value"}

func isMessage(text string) bool {
	r := &reader{}
	o := r.object(gjson.Parse(text))
	return o.has(senderKeys...) && o.has(textKeys...) && len(r.turns(o)) == 0
}

// probe reads one conversation, in any form.
func (r *reader) probe(text string) (Probe, error) {
	r.err = nil
	o := r.object(gjson.Parse(text))
	p := Probe{Category: o.take("category").String(), Source: o.take("source").String()}
	o.take("id")
	if o.peek("conversation").Get("messages").Exists() { // Our own export of battles
		inner := r.object(o.take("conversation"))
		o.passOverRest()
		o = inner
	}
	isCard := o.has("first_mes") || strings.HasPrefix(o.peek("spec").Str, "chara_card")
	if isCard {
		p.Conversation = r.card(o)
	} else {
		p.Conversation = r.conversation(o)
		o.passOverRest("messages", "botName", "userName", "memory", "prompt")
	}
	if r.err != nil {
		return Probe{}, r.err
	}
	err := r.settleEnd(&p.Conversation, isCard)
	return p, err
}

func (r *reader) conversation(o *object) prompt.Conversation {
	// In these forms a prompt is the whole row as some model's input, often with its answer.
	isForeign := o.has("instruction", "turns", "conversations", "conversation")
	messages := []prompt.OpenAIMessage{say("system", o.text("memory")), say("system", o.text("system"))}
	messages = append(messages, r.turns(o)...)
	c, err := prompt.FromOpenAI(messages)
	if err != nil {
		r.fail(err)
	}
	c.BotName, c.UserName = cmp.Or(o.text("botName"), c.BotName), cmp.Or(o.text("userName"), c.UserName)
	if isForeign {
		return c
	}
	// Data sets such as UltraChat repeat a message as the prompt. That is no example of the bot's talk.
	example := o.text("prompt")
	repeats := func(m prompt.OpenAIMessage) bool {
		return strings.TrimSpace(string(m.Content)) == strings.TrimSpace(example)
	}
	if r.hasSender || !slices.ContainsFunc(messages, repeats) {
		c.Prompt = joinLines(example, c.Prompt)
	}
	return c
}

func (r *reader) turns(o *object) (messages []prompt.OpenAIMessage) {
	switch {
	case o.has("messages", "conversations", "conversation"):
		return r.messages(o.list("messages", "conversations", "conversation"))
	case o.peek("input").IsObject(): // OpenAI's preference files
		return r.messages(r.object(o.take("input")).list("messages"))
	case o.has("turns"), o.peek("prompt").IsArray() && o.peek("prompt").Get("0").Type == gjson.String: // MT-Bench and Arena-Hard, whose later turns follow up on an answer that the file lacks
		key := "prompt"
		if o.has("turns") {
			key = "turns"
		}
		turns := o.list(key)
		if len(turns) == 0 {
			return nil
		}
		if len(turns) > 1 {
			r.droppedFollowUps++
		}
		return []prompt.OpenAIMessage{say("user", r.turnText(turns[0]))}
	case o.has("instruction"): // Alpaca and Dolly
		for _, pair := range o.list("history") {
			messages = append(messages, say("user", r.text("history", pair.Get("0"))), say("assistant", r.text("history", pair.Get("1"))))
		}
		question := strings.Trim(o.text("instruction")+"\n\n"+o.text("input", "context"), "\n")
		return slices.Concat(messages, []prompt.OpenAIMessage{say("user", question)}, answer(o, "output", "response"))
	case o.peek("prompt").IsArray(): // TRL
		return r.messages(o.list("prompt"))
	case o.has("prompt") && !o.has("botName", "userName", "memory"): // OpenAI's older files, and lists of prompts
		return append([]prompt.OpenAIMessage{say("user", o.text("prompt"))}, answer(o, "completion", "response")...)
	}
	return nil
}

func (r *reader) messages(list []gjson.Result) []prompt.OpenAIMessage {
	messages := make([]prompt.OpenAIMessage, len(list))
	for i, item := range list {
		o := r.object(item)
		r.hasSender = r.hasSender || o.has("sender")
		role := strings.TrimSpace(o.text(senderKeys...))
		m := prompt.OpenAIMessage{Role: cmp.Or(roles[strings.ToLower(role)], role), Name: o.text("name")}
		m.ToolCalls, _ = o.take("tool_calls").Value().([]any)
		switch content := o.take(textKeys...); {
		case content.IsArray():
			if err := m.Content.UnmarshalJSON([]byte(content.Raw)); err != nil {
				r.fail(err)
			}
		case content.Exists() || len(m.ToolCalls) > 0:
			m.Content = prompt.OpenAIContent(r.text("text", content))
		default:
			r.fail(invalid("A message has no text.").WithHint(`Give it a string as "text" or "content".`))
		}
		o.take("weight")
		o.passOverRest()
		messages[i] = m
	}
	return messages
}

func (r *reader) turnText(turn gjson.Result) string {
	if turn.IsObject() {
		return r.object(turn).text("content")
	}
	return r.text("turns", turn)
}

// answer returns the reply that a training file gives, if it gives one.
func answer(o *object, keys ...string) []prompt.OpenAIMessage {
	if text := o.text(keys...); text != "" {
		return []prompt.OpenAIMessage{say("assistant", text)}
	}
	return nil
}

func say(role, text string) prompt.OpenAIMessage {
	return prompt.OpenAIMessage{Role: role, Content: prompt.OpenAIContent(text)}
}

var (
	cardBot   = regexp.MustCompile(`(?i)\{\{char\}\}|<bot>`)
	cardUser  = regexp.MustCompile(`(?i)\{\{user\}\}|<user>`)
	cardMarks = regexp.MustCompile(`(?i)<start>\s*|\{\{original\}\}`)
)

// card reads a character card of version 1, 2 or 3.
func (r *reader) card(o *object) prompt.Conversation {
	if o.peek("data").IsObject() {
		o = r.object(o.take("data"))
	}
	c := prompt.Conversation{BotName: o.text("name"), UserName: r.UserName}
	botName, userName := c.Names()
	// The names are written at every placeholder, so they are checked first.
	named := prompt.Conversation{BotName: botName, UserName: userName, Messages: []prompt.Message{{Sender: prompt.User}}}
	if err := named.Validate(prompt.Limits{Messages: 1}); err != nil {
		r.fail(err)
		return c
	}
	field := func(key string) string {
		text := strings.ReplaceAll(o.text(key), "\r\n", "\n")
		if len(text) > 4*MaxConversationBytes {
			r.fail(invalid("The card's %s has more than %d bytes.", key, 4*MaxConversationBytes))
			return ""
		}
		text = cardUser.ReplaceAllLiteralString(cardBot.ReplaceAllLiteralString(text, botName), userName)
		return strings.TrimSpace(cardMarks.ReplaceAllString(text, ""))
	}
	c.Memory = joinLines(field("system_prompt"), field("description"), field("personality"), field("scenario"))
	c.Prompt = field("mes_example")
	if greeting := field("first_mes"); greeting != "" {
		c.Messages = []prompt.Message{{Sender: prompt.Bot, Text: greeting}}
	}
	// The rest of a card is for people, but these two are meant for the prompt.
	for _, key := range []string{"character_book", "post_history_instructions"} {
		if o.take(key).String() != "" {
			r.passOver(key)
		}
	}
	return c
}

func joinLines(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n")
}
