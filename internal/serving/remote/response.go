package remote

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tmaxmax/go-sse"
)

var (
	errNoCompletion = errors.New("the answer is no chat completion")
	errFiltered     = errors.New("the answer's finish_reason names a filter")

	// Gemini adds its reason to content_filter, and gateways pass on Gemini's and Anthropic's own words.
	filteredFinish = regexp.MustCompile(`(?i)^(content_filter|safety|recitation|prohibited_content|refusal)`)
)

// completion is a whole answer, or one event of a stream.
type completion struct {
	Choices []choice `json:"choices"`
	Usage   *struct {
		Input   int `json:"prompt_tokens"`
		Output  int `json:"completion_tokens"`
		Total   int `json:"total_tokens"`
		Details struct {
			Thinking int `json:"reasoning_tokens"`
		} `json:"completion_tokens_details"`
	} `json:"usage"`
	Error any `json:"error"`
}

type choice struct {
	Message      *message `json:"message"`
	Delta        message  `json:"delta"`
	FinishReason string   `json:"finish_reason"`
	Error        any      `json:"error"`
}

type message struct {
	Content content `json:"content"`
	Refusal string  `json:"refusal"`
	// Servers have two names for the thinking.
	Reasoning        string `json:"reasoning"`
	ReasoningContent string `json:"reasoning_content"`
}

// content is a text, or a list of parts.
type content struct {
	text    string
	thought bool
}

func (c *content) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &c.text) == nil {
		return nil
	}
	var parts []struct{ Type, Text string }
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	for _, part := range parts {
		if part.Type == "thinking" || part.Type == "reasoning" {
			c.thought = true
		} else {
			c.text += part.Text
		}
	}
	return nil
}

// decode parses a completion, and notes in the answer all that it says besides its text.
func (a *answer) decode(data []byte) (text string, finished bool, err error) {
	var c completion
	if json.Unmarshal(data, &c) != nil {
		return "", false, errNoCompletion
	}
	var first choice
	if len(c.Choices) > 0 {
		first = c.Choices[0]
	}
	if c.Error != nil || first.Error != nil || first.FinishReason == "error" {
		return "", false, refusalInSuccess(data)
	}
	if filteredFinish.MatchString(first.FinishReason) {
		return "", false, errFiltered
	}
	a.atLimit = a.atLimit || first.FinishReason == "length"

	if u := c.Usage; u != nil {
		a.inputTokens, a.outputTokens = u.Input, max(u.Output-u.Details.Thinking, 0)
		// Gemini counts its thinking only in the total.
		if u.Details.Thinking > 0 || u.Total > u.Input+u.Output {
			a.noteThinking()
		}
	}
	m := cmp.Or(first.Message, &first.Delta)
	if m.Content.thought || strings.TrimSpace(m.Reasoning+m.ReasoningContent) != "" {
		a.noteThinking()
	}
	return cmp.Or(m.Content.text, m.Refusal), first.FinishReason != "", nil
}

// refusalInSuccess reads the failure that a gateway, or a stream that has begun, reports under status 200.
func refusalInSuccess(data []byte) *refusal {
	// The error alone is kept, since the rest may hold the reply's text.
	failure := gjson.GetBytes(data, "choices.0.error")
	if failure.Type == gjson.Null {
		failure = gjson.GetBytes(data, "error")
	}
	r := &refusal{status: http.StatusOK, body: failure.Raw}
	if code := int(failure.Get("code").Int()); code >= http.StatusBadRequest && code < 600 {
		r.status = code
	}
	return r
}

func (a *answer) read(resp *http.Response) error {
	if resp.StatusCode != http.StatusOK {
		refused := readRefusal(resp)
		if !saysAtLimit.MatchString(refused.body) {
			return refused
		}
		// This is how some of OpenAI's models say that thinking has used up the limit.
		a.atLimit = true
		a.noteThinking()
		return nil
	}
	bounded := http.MaxBytesReader(nil, resp.Body, maxBodyBytes)
	// Some servers ignore "stream", so the answer's type decides.
	if kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type")); kind == "text/event-stream" {
		return a.readStream(bounded)
	}
	return a.readWhole(bounded)
}

func (a *answer) readWhole(body io.Reader) error {
	data, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	text, _, err := a.decode(data)
	if err != nil {
		return err
	}
	// Gemini leaves out the message, or even the choice, where it has no text.
	if !gjson.GetBytes(data, "choices").Exists() && gjson.GetBytes(data, "object").Str != "chat.completion" {
		return errNoCompletion
	}
	a.addWhole(text)
	return nil
}

func (a *answer) readStream(body io.Reader) error {
	finished := false
	// Some servers leave the last event without its blank line.
	events := sse.Read(io.MultiReader(body, strings.NewReader("\n\n")), &sse.ReadConfig{MaxEventSize: maxEventBytes})
	for event, err := range events {
		if err != nil {
			return err
		}
		data := strings.TrimSpace(event.Data)
		if data == "[DONE]" {
			return nil
		}
		if data == "" {
			continue
		}
		text, last, err := a.decode([]byte(data))
		if err != nil {
			return err
		}
		finished = finished || last
		a.add(text)
		if !a.wantsMore() {
			a.leave()
			return nil
		}
	}
	if !finished {
		return io.ErrUnexpectedEOF
	}
	return nil
}
