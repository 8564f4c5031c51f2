package remotetest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/serving/remote"
)

// generation holds the tokens that a model got to write.
type generation struct {
	thinking, text []string
	finish         string
}

// generate writes up to the limit, unless that is zero, or up to a token that holds a stop word.
func (o Output) generate(limit int, stops []string) generation {
	g := generation{finish: "stop"}
	thinking := tokens(o.Thinking)
	for i, token := range slices.Concat(thinking, tokens(o.Text)) {
		if i == limit && limit > 0 {
			g.finish = "length"
			break
		}
		if slices.ContainsFunc(stops, func(stop string) bool { return strings.Contains(token, stop) }) {
			break
		}
		if i < len(thinking) {
			g.thinking = append(g.thinking, token)
		} else {
			g.text = append(g.text, token)
		}
	}
	return g
}

func tokens(text string) []string {
	return slices.DeleteFunc(strings.SplitAfter(text, " "), func(token string) bool { return token == "" })
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func (g generation) usage(r Request) object {
	input, output := r.inputTokens(), len(g.thinking)+len(g.text)
	return object{"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output}
}

// answer sends the thinking under its field, unless that is empty. A stream has usage only on request.
func (r Request) answer(g generation, thinkingField string, usage object) Answer {
	if !r.Stream {
		message := object{"role": "assistant", "content": strings.Join(g.text, "")}
		if thinkingField != "" {
			message[thinkingField] = strings.Join(g.thinking, "")
		}
		return Answer{Body: encode(object{"object": "chat.completion", "choices": []object{{"message": message, "finish_reason": g.finish}}, "usage": usage})}
	}
	delta := func(field string, value any) object {
		return object{"choices": []object{{"delta": object{field: value}, "finish_reason": nil}}}
	}
	chunks := []object{delta("role", "assistant")}
	for _, token := range g.thinking {
		if thinkingField != "" {
			chunks = append(chunks, delta(thinkingField, token))
		}
	}
	for _, token := range g.text {
		chunks = append(chunks, delta("content", token))
	}
	chunks = append(chunks, object{"choices": []object{{"delta": object{}, "finish_reason": g.finish}}})
	if options, _ := r.Fields["stream_options"].(object); options["include_usage"] == true {
		chunks = append(chunks, object{"choices": []object{}, "usage": usage})
	}
	return events(chunks...)
}

func events(chunks ...object) Answer {
	var body strings.Builder
	for _, chunk := range chunks {
		body.WriteString("data: " + encode(chunk) + "\n\n")
	}
	return Answer{Body: body.String() + "data: [DONE]\n\n", Header: http.Header{"Content-Type": {"text/event-stream"}}}
}

func failure(status int, body any) Answer { return Answer{Status: status, Body: encode(body)} }

func encode(value any) string {
	data, _ := json.Marshal(value) // Strings and numbers in maps always marshal.
	return string(data)
}

func (r Request) has(name string) bool { return r.Fields[name] != nil }

func (r Request) firstOf(names ...string) string {
	if i := slices.IndexFunc(names, r.has); i >= 0 {
		return names[i]
	}
	return ""
}

func (r Request) number(name string) int {
	value, _ := r.Fields[name].(float64)
	return int(value)
}

func (r Request) stops() (words []string) {
	list, _ := r.Fields["stop"].([]any)
	for _, word := range list {
		words = append(words, word.(string))
	}
	return words
}

func (r Request) inputTokens() (n int) {
	for _, m := range r.Messages {
		n += len(tokens(m.Content))
	}
	return n
}

// alternates is the check of Gemma 3's template.
func (r Request) alternates() bool {
	turns := r.Messages
	if turns[0].Role == remote.System {
		turns = turns[1:]
	}
	for i, m := range turns {
		if (m.Role == remote.User) != (i%2 == 0) {
			return false
		}
	}
	return true
}
