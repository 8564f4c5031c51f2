package openai

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

const (
	maxStops     = 16
	maxStopBytes = 256
)

// request has the fields that are used or refused. Others, such as tools, change no reply.
type request struct {
	storing

	Model         string                 `json:"model"`
	Messages      []prompt.OpenAIMessage `json:"messages"`
	Stream        bool                   `json:"stream"`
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

	N              *int            `json:"n"`
	ToolChoice     json.RawMessage `json:"tool_choice"`
	FunctionCall   json.RawMessage `json:"function_call"`
	Logprobs       bool            `json:"logprobs"`
	LogitBias      map[string]any  `json:"logit_bias"`
	ResponseFormat struct {
		Type string `json:"type"`
	} `json:"response_format"`
}

// demandsTool reads a tool_choice or a function_call. Without a demand a reply may be plain text, so the
// tools on offer are passed over: Open WebUI sends its own with every chat.
func demandsTool(choice json.RawMessage) bool {
	mode := gjson.ParseBytes(choice)
	if mode.Get("type").Str == "allowed_tools" {
		mode = mode.Get("allowed_tools.mode")
	}
	return mode.Type != gjson.Null && mode.Str != "auto" && mode.Str != "none"
}

// stops is one text or a list of them.
type stops []string

func (s *stops) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*[]string)(s)) == nil {
		return nil
	}
	var one string
	if json.Unmarshal(data, &one) != nil {
		return fault.New(fault.InvalidInput, "stop is neither a text nor a list of texts.").At("stop")
	}
	*s = stops{one}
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
	const noTools = "auto or none: this server calls no tools"
	allow("tool_choice", !demandsTool(r.ToolChoice), noTools)
	allow("function_call", !demandsTool(r.FunctionCall), noTools)
	allow("logprobs", !r.Logprobs, unsupported)
	allow("logit_bias", len(r.LogitBias) == 0, unsupported)
	allow("response_format", cmp.Or(r.ResponseFormat.Type, "text") == "text", unsupported)
	return errors.Join(faults...)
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
