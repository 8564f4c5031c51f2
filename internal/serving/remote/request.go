package remote

import (
	"fmt"
	"regexp"
	"slices"
)

// Request asks for the next message. A setting that is nil or neutral is left to the server, and so is
// one that the server refuses.
type Request struct {
	Messages          []Message
	Temperature, TopP *float64
	// A penalty of zero is none.
	PresencePenalty, FrequencyPenalty, RepetitionPenalty float64
	// MaxTokens bounds the visible text, whether or not the server honors it. Zero is no bound.
	MaxTokens int
	// Stop ends the visible text before the first of these that follows some text. The server is not
	// told of them, since it would look for them in the thinking too.
	Stop []string
	Seed *uint32
	// OnText receives the text piece by piece. The pieces add up to the reply's text, and none holds
	// thinking or part of a stop word.
	OnText func(piece string)
}

// Reply is the server's answer.
type Reply struct {
	// Text is never empty, and does not begin with white space.
	Text string
	// Truncated is set when MaxTokens ended the reply.
	Truncated bool
	// InputTokens and OutputTokens are zero when the server does not count. OutputTokens leaves out the
	// thinking where the server counts that apart.
	InputTokens, OutputTokens int
}

// The parts of a request that change when they are refused, where the others only go.
const (
	maxTokensField = "max_tokens"
	streamField    = "stream"
	systemRole     = "the system role"
)

// refusable has the parts that a request can do without, and how a refusal names each. Where it names
// two, the earlier goes first.
var refusable = []struct {
	part  string
	named *regexp.Regexp
}{
	{maxTokensField, regexp.MustCompile(`max_completion_tokens`)},
	{"top_p", regexp.MustCompile(`(?i)\btop_?p\b`)},
	{"temperature", regexp.MustCompile(`(?i)\btemperature\b`)},
	{"repetition_penalty", regexp.MustCompile(`(?i)repetition_?penalty`)},
	{"frequency_penalty", regexp.MustCompile(`(?i)frequency_?penalty|penalty is not enabled`)},
	{"presence_penalty", regexp.MustCompile(`(?i)presence_?penalty|penalty is not enabled`)},
	{"seed", regexp.MustCompile(`(?i)\bseed\b`)},
	{"stream_options", regexp.MustCompile(`stream_options|include_usage`)},
	{streamField, regexp.MustCompile(`(?i)\bstream(ing)?\b`)},
	{systemRole, regexp.MustCompile(`(?i)developer instruction is not enabled|system (role|message|prompt)s? (is |are )?not supported|not support 'system'`)},
}

// settings returns the sampling settings that are not neutral.
func (r Request) settings() map[string]any {
	fields := map[string]any{}
	add := func(name string, value *float64, neutral ...float64) {
		if value != nil && !slices.Contains(neutral, *value) {
			fields[name] = *value
		}
	}
	add("temperature", r.Temperature, 1)
	add("top_p", r.TopP, 1)
	add("presence_penalty", &r.PresencePenalty, 0)
	add("frequency_penalty", &r.FrequencyPenalty, 0)
	add("repetition_penalty", &r.RepetitionPenalty, 0, 1)
	return fields
}

// settingsKey is the same for requests that a server refuses in the same way. It holds the values, so
// that one caller's temperature of 5 does not cost all others their temperature.
func (r Request) settingsKey() string { return fmt.Sprint(r.settings()) }

// attempt is one way to put a Request to a server.
type attempt struct {
	Request
	// refused has the parts to do without.
	refused []string
	// thinking is what is expected of the model, and thinkingTokens the room for it on top of MaxTokens.
	thinking       Thinking
	thinkingTokens int
}

// body returns the fields to send, less the model's name.
func (a attempt) body() map[string]any {
	fields := a.settings()
	fields["messages"] = a.Messages
	if slices.Contains(a.refused, systemRole) {
		fields["messages"] = withoutSystemRole(a.Messages)
	}
	if a.MaxTokens > 0 {
		name := maxTokensField
		if slices.Contains(a.refused, maxTokensField) {
			name = "max_completion_tokens"
		}
		fields[name] = a.MaxTokens + a.thinkingTokens
	}
	if a.Seed != nil {
		fields["seed"] = *a.Seed
	}
	// Only the whole of an answer tells whether it begins with unopened thinking.
	if a.OnText != nil && a.thinking != UnopenedThinking && !slices.Contains(a.refused, streamField) {
		fields[streamField], fields["stream_options"] = true, map[string]bool{"include_usage": true}
	}
	for _, part := range a.refused {
		delete(fields, part)
	}
	return fields
}

func (a attempt) sends(part string) bool {
	if part == systemRole {
		return !slices.Contains(a.refused, part) && slices.ContainsFunc(a.Messages, func(m Message) bool { return m.Role == System })
	}
	_, sent := a.body()[part]
	return sent
}

// after returns an attempt that avoids what the server has refused, if there is one. Each asks for less
// than the last, so they come to an end.
func (a attempt) after(r *refusal) (next attempt, ok bool) {
	if r.ofRequest() && !r.tooLong() {
		for _, candidate := range refusable {
			if candidate.named.MatchString(r.body) && a.sends(candidate.part) {
				a.refused = append(slices.Clone(a.refused), candidate.part)
				return a, true
			}
		}
	}
	ofTheLimit := r.tooLong() || (r.ofRequest() && namesTokenLimit.MatchString(r.body))
	if a.thinkingTokens == 0 || !ofTheLimit {
		return a, false
	}
	a.thinkingTokens /= 2
	if a.thinkingTokens < minThinkingTokens {
		a.thinkingTokens = 0
	}
	return a, true
}
