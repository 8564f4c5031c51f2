package openai

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

const (
	maxStops     = 16
	maxStopBytes = 256
)

// request has the fields that are used or refused. Others, such as user and metadata, change no reply.
type request struct {
	Model    string `json:"model"`
	Messages []struct {
		Role    string  `json:"role"`
		Name    string  `json:"name"`
		Content content `json:"content"`
	} `json:"messages"`
	Stream        bool `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`

	Seed                *int64   `json:"seed"`
	Temperature         *float64 `json:"temperature"`
	TopP                *float64 `json:"top_p"`
	PresencePenalty     *float64 `json:"presence_penalty"`
	FrequencyPenalty    *float64 `json:"frequency_penalty"`
	MaxTokens           *int     `json:"max_tokens"`
	MaxCompletionTokens *int     `json:"max_completion_tokens"`
	Stop                stops    `json:"stop"`

	N              *int           `json:"n"`
	Tools          []any          `json:"tools"`
	Functions      []any          `json:"functions"`
	Logprobs       bool           `json:"logprobs"`
	LogitBias      map[string]any `json:"logit_bias"`
	ResponseFormat struct {
		Type string `json:"type"`
	} `json:"response_format"`
}

// content is a text, or a list of parts that are all text.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(c)) == nil {
		return nil
	}
	var parts []struct{ Type, Text string }
	if json.Unmarshal(data, &parts) != nil {
		return fault.New(fault.InvalidInput, "A message's content is neither a text nor a list of parts.").At("messages")
	}
	texts := make([]string, len(parts))
	for i, part := range parts {
		if texts[i] = part.Text; part.Type != "text" {
			return fault.New(fault.InvalidInput, "A message has a part of type %.40q.", part.Type).WithHint("Send only text.").At("messages")
		}
	}
	*c = content(strings.Join(texts, "\n"))
	return nil
}

// stops is one text or a list of them.
type stops []string

func (s *stops) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*[]string)(s)) == nil {
		return nil
	}
	if *s = make(stops, 1); json.Unmarshal(data, &(*s)[0]) != nil {
		return fault.New(fault.InvalidInput, "stop is neither a text nor a list of texts.").At("stop")
	}
	return nil
}

func (r *request) check() error {
	var faults []error
	allow := func(name string, ok bool, allowed string) {
		if !ok {
			faults = append(faults, fault.New(fault.OutOfRange, "%s must be %s.", name, allowed).At(name))
		}
	}
	allow("model", r.Model != "", "the slug of a deployed submission, or an alias")
	allow("temperature", r.Temperature == nil || (*r.Temperature >= 0 && *r.Temperature <= 5), "0 to 5")
	allow("top_p", r.TopP == nil || (*r.TopP > 0 && *r.TopP <= 1), "more than 0 and at most 1")
	allow("presence_penalty", r.PresencePenalty == nil || math.Abs(*r.PresencePenalty) <= 2, "-2 to 2")
	allow("frequency_penalty", r.FrequencyPenalty == nil || math.Abs(*r.FrequencyPenalty) <= 2, "-2 to 2")
	allow("max_tokens", r.MaxTokens == nil || *r.MaxTokens >= 1, "1 or more")
	allow("max_completion_tokens", r.MaxCompletionTokens == nil || *r.MaxCompletionTokens >= 1, "1 or more")
	allow("stop", len(r.Stop) <= maxStops && !slices.ContainsFunc(r.Stop, func(s string) bool { return s == "" || len(s) > maxStopBytes }),
		fmt.Sprintf("at most %d texts of 1 to %d bytes", maxStops, maxStopBytes))

	const unsupported = "left out: this server does not support it"
	allow("n", r.N == nil || *r.N == 1, "1: a submission gives its one best reply")
	allow("tools", len(r.Tools) == 0, unsupported)
	allow("functions", len(r.Functions) == 0, unsupported)
	allow("logprobs", !r.Logprobs, unsupported)
	allow("logit_bias", len(r.LogitBias) == 0, unsupported)
	allow("response_format", cmp.Or(r.ResponseFormat.Type, "text") == "text", unsupported)
	return errors.Join(faults...)
}

// conversation makes the system messages the bot's memory, and the last names given those of the speakers.
func (r *request) conversation() (c prompt.Conversation, err error) {
	var memory []string
	for _, m := range r.Messages {
		switch text := string(m.Content); m.Role {
		case "system", "developer":
			memory = append(memory, text)
		case "user":
			c.UserName, c.Messages = cmp.Or(m.Name, c.UserName), append(c.Messages, prompt.Message{Sender: prompt.User, Text: text})
		case "assistant":
			c.BotName, c.Messages = cmp.Or(m.Name, c.BotName), append(c.Messages, prompt.Message{Sender: prompt.Bot, Text: text})
		default:
			return c, fault.New(fault.InvalidInput, "A message has the role %.40q.", m.Role).
				WithHint("Use system, developer, user or assistant.").At("messages")
		}
	}
	c.Memory = strings.Join(memory, "\n\n")
	return c, nil
}

func (r *request) options() (options chat.Options) {
	if r.Seed != nil {
		options.Seed = new(uint32(*r.Seed))
	}
	most := cmp.Or(r.MaxCompletionTokens, r.MaxTokens)
	if most == nil && len(r.Stop) == 0 && cmp.Or(r.Temperature, r.TopP, r.PresencePenalty, r.FrequencyPenalty) == nil {
		return options
	}
	options.Adjust = func(p record.GenerationParams) record.GenerationParams {
		p.Temperature, p.TopP = *cmp.Or(r.Temperature, &p.Temperature), *cmp.Or(r.TopP, &p.TopP)
		p.PresencePenalty, p.FrequencyPenalty = *cmp.Or(r.PresencePenalty, &p.PresencePenalty), *cmp.Or(r.FrequencyPenalty, &p.FrequencyPenalty)
		// The engine's context is known to hold only the submission's own length.
		p.MaxOutputTokens = min(p.MaxOutputTokens, *cmp.Or(most, &p.MaxOutputTokens))
		p.StoppingWords = slices.Concat(p.StoppingWords, r.Stop)
		return p
	}
	return options
}
