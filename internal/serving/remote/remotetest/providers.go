package remotetest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// The scripts here behave as each provider's docs and source say, and as its users report. None has been
// compared with the live service. Each takes the model's Output, and applies the request's limits to it.

// Output is what a model would write if nothing stopped it. A token is a word with the space after it.
type Output struct{ Thinking, Text string }

// OpenAI is a reasoning model there. It takes max_completion_tokens and no sampling setting, and keeps
// its thinking to itself, but counts it against the limit.
func OpenAI(o Output) func(Request) Answer {
	refuse := func(param, message string) Answer {
		return failure(http.StatusBadRequest, object{"error": object{"message": message, "type": "invalid_request_error", "param": param}})
	}
	return func(r Request) Answer {
		if name := r.firstOf("repetition_penalty", "top_k", "min_p"); name != "" {
			return refuse("", "Unrecognized request argument supplied: "+name)
		}
		if r.has("max_tokens") {
			return refuse("max_tokens", "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
		}
		if name := r.firstOf("stop", "top_p", "presence_penalty", "frequency_penalty"); name != "" {
			return refuse(name, fmt.Sprintf("Unsupported parameter: '%s' is not supported with this model.", name))
		}
		if t := r.Fields["temperature"]; t != nil && t != 1.0 {
			return refuse("temperature", fmt.Sprintf("Unsupported value: 'temperature' does not support %v with this model. Only the default (1) value is supported.", t))
		}
		if r.has("stream_options") && !r.Stream {
			return refuse("stream_options", "The 'stream_options' parameter is only allowed when 'stream' is enabled.")
		}
		g := o.generate(r.number("max_completion_tokens"), nil)
		usage := g.usage(r)
		usage["completion_tokens_details"] = object{"reasoning_tokens": len(g.thinking)}
		return r.answer(g, "", usage)
	}
}

// Anthropic is its layer for OpenAI's clients. It refuses temperature together with top_p, a stop word
// of white space, an empty turn, and a conversation that ends with the assistant.
func Anthropic(o Output) func(Request) Answer {
	refuse := func(message string) Answer {
		return failure(http.StatusBadRequest, object{"error": object{"code": "invalid_request_error", "message": message, "type": "invalid_request_error", "param": nil}})
	}
	return func(r Request) Answer {
		switch {
		case r.has("temperature") && r.has("top_p"):
			return refuse("`temperature` and `top_p` cannot both be specified for this model. Please use only one.")
		case slices.ContainsFunc(r.stops(), isBlank):
			return refuse("stop_sequences: each stop sequence must contain non-whitespace")
		case r.Messages[len(r.Messages)-1].Role != "user":
			return refuse("This model does not support assistant message prefill. The conversation must end with a user message.")
		}
		for _, m := range r.Messages {
			if isBlank(m.Content) {
				return refuse("messages: text content blocks must contain non-whitespace text")
			}
		}
		g := Output{Text: o.Text}.generate(r.number("max_tokens"), r.stops())
		return r.answer(g, "", g.usage(r))
	}
}

// Gemini is its route for OpenAI's clients. It refuses unknown names in an array of errors. Its thinking
// counts against the limit and shows only in total_tokens. Its Gemma models take no system message.
func Gemini(o Output) func(Request) Answer {
	refuse := func(message string) Answer {
		return failure(http.StatusBadRequest, []object{{"error": object{"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}})
	}
	return func(r Request) Answer {
		var unknown []string
		for _, name := range []string{"frequency_penalty", "seed", "repetition_penalty", "top_k"} {
			if r.has(name) {
				unknown = append(unknown, fmt.Sprintf("Invalid JSON payload received. Unknown name %q: Cannot find field.", name))
			}
		}
		if len(unknown) > 0 {
			return refuse(strings.Join(unknown, "\n"))
		}
		if strings.HasPrefix(r.Model, "gemma") && r.Messages[0].Role == "system" {
			return refuse("Developer instruction is not enabled for models/" + r.Model)
		}
		g := o.generate(r.number("max_tokens"), nil)
		usage := g.usage(r)
		usage["completion_tokens"] = len(g.text)
		if len(g.text) == 0 && !r.Stream {
			return Answer{Body: encode(object{"object": "chat.completion", "choices": []object{{"index": 0, "finish_reason": g.finish}}, "usage": usage})}
		}
		return r.answer(g, "", usage)
	}
}

// OpenRouter sends the thinking as "reasoning", comments in a stream, and here the content as a list of parts.
func OpenRouter(o Output) func(Request) Answer {
	return func(r Request) Answer {
		g := o.generate(r.number("max_tokens"), nil)
		if r.Stream {
			answer := r.answer(g, "reasoning", g.usage(r))
			answer.Body = ": OPENROUTER PROCESSING\n\n" + answer.Body
			return answer
		}
		parts := []object{}
		for _, token := range g.text {
			parts = append(parts, object{"type": "text", "text": token})
		}
		message := object{"role": "assistant", "content": parts, "reasoning": strings.Join(g.thinking, "")}
		return Answer{Body: encode(object{"choices": []object{{"message": message, "finish_reason": g.finish}}, "usage": g.usage(r)})}
	}
}

// OpenRouterFailing is a provider behind OpenRouter that fails after it has begun. The status is 200,
// and the error is inside the choice.
func OpenRouterFailing(code int, text string) func(Request) Answer {
	return func(r Request) Answer {
		choice := object{"finish_reason": "error", "error": object{"code": code, "message": "Provider returned error"}}
		if r.Stream {
			choice["delta"] = object{"content": ""}
			return events(object{"choices": []object{{"delta": object{"content": text}}}}, object{"choices": []object{choice}})
		}
		choice["message"] = object{"role": "assistant", "content": text}
		return Answer{Body: completion(choice)}
	}
}

// VLLM says how a vLLM server was started.
type VLLM struct {
	// Context is --max-model-len. The input and max_tokens together must fit in it.
	Context int
	// ReasoningParser moves the thinking to reasoning_content, and leaves the line breaks after it in the content.
	ReasoningParser bool
	// TemplateOpensThinking puts <think> in the prompt, as DeepSeek R1's does.
	TemplateOpensThinking bool
	// Gemma3 has a template that refuses turns that do not alternate from the user's.
	Gemma3 bool
}

// Serve returns the server's script. It looks for stop words in the thinking too.
func (v VLLM) Serve(o Output) func(Request) Answer {
	refuse := func(message string) Answer {
		return failure(http.StatusBadRequest, object{"object": "error", "message": message, "type": "BadRequestError", "param": nil, "code": 400})
	}
	if o.Thinking != "" {
		o.Text = "\n\n" + o.Text
	}
	if o.Thinking != "" && !v.ReasoningParser {
		o = Output{Text: "<think>\n" + o.Thinking + "\n</think>" + o.Text}
		if v.TemplateOpensThinking {
			o.Text = strings.TrimPrefix(o.Text, "<think>\n")
		}
	}
	return func(r Request) Answer {
		if v.Gemma3 && !r.alternates() {
			return refuse("Conversation roles must alternate user/assistant/user/assistant/...")
		}
		limit := cmp.Or(r.number("max_completion_tokens"), r.number("max_tokens"))
		if input := r.inputTokens(); v.Context > 0 && input+limit > v.Context {
			return refuse(fmt.Sprintf("'max_tokens' or 'max_completion_tokens' is too large: %d. This model's maximum context length is %d tokens and your request has %d input tokens.",
				limit, v.Context, input))
		}
		g := o.generate(limit, r.stops())
		return r.answer(g, "reasoning_content", g.usage(r))
	}
}

// Ollama sends the thinking as "reasoning", and looks for stop words in it too. It knows only max_tokens.
func Ollama(o Output) func(Request) Answer {
	return func(r Request) Answer {
		g := o.generate(r.number("max_tokens"), r.stops())
		return r.answer(g, "reasoning", g.usage(r))
	}
}
