package openai

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"time"

	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/server/gate"
	"github.com/tiltyard/tiltyard/internal/server/sse"
)

type object = map[string]any

type completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []object `json:"choices"`
	Usage   object   `json:"usage,omitempty"`
}

// with returns the completion with its one choice. part is "message" or "delta".
func (c completion) with(part string, content object, finishReason any) completion {
	c.Choices = []object{{"index": 0, part: content, "logprobs": nil, "finish_reason": finishReason}}
	return c
}

func finishReason(reply *chat.Reply) string {
	if reply.Truncated {
		return "length"
	}
	return "stop"
}

func usage(reply *chat.Reply) object {
	return object{"prompt_tokens": reply.InputTokens, "completion_tokens": reply.OutputTokens, "total_tokens": reply.InputTokens + reply.OutputTokens}
}

// Completions answers POST /v1/chat/completions.
func (a API) Completions(w http.ResponseWriter, r *http.Request) error {
	var req request
	if err := chat.Allowed(r.Context()); err != nil {
		return err
	}
	if err := a.Gate.ReadJSON(r, &req); err != nil {
		return err
	}
	if err := req.check(); err != nil {
		return err
	}
	conversation, err := prompt.FromOpenAI(req.Messages)
	if err != nil {
		return err
	}
	c := completion{ID: "chatcmpl-" + rand.Text(), Object: "chat.completion", Created: time.Now().Unix(), Model: req.Model}
	options := req.options()
	if recording := a.recording(r.Context(), w, req.storing); recording != nil {
		c.ID, options.Recorder = recording.ID, recording
	}
	if req.Stream {
		return stream(r.Context(), w, c, a.Chat.Stream(r.Context(), req.Model, conversation, options), req.StreamOptions.IncludeUsage)
	}
	reply, err := a.Chat.Chat(r.Context(), req.Model, conversation, options)
	if err != nil {
		return err
	}
	c.Usage = usage(reply)
	gate.WriteJSON(w, "application/json", http.StatusOK, c.with("message", object{"role": "assistant", "content": reply.Text, "refusal": nil}, finishReason(reply)))
	return nil
}

// stream begins its answer with the first event, so that a refusal still has its status.
func stream(ctx context.Context, w http.ResponseWriter, c completion, events <-chan *chat.Event, withUsage bool) error {
	e := <-events
	if e == nil {
		return ctx.Err()
	}
	if e.Err != nil {
		return e.Err
	}
	out := sse.Open(w)
	defer out.Close()
	send := func(chunk any) {
		data, _ := json.Marshal(chunk) // It holds strings and numbers.
		_ = out.Send("", data)         // A failure cancels ctx, which ends the events.
	}
	c.Object = "chat.completion.chunk"
	send(c.with("delta", object{"role": "assistant", "content": ""}, nil))
	for ; e != nil; e = <-events {
		switch {
		case e.Err != nil:
			send(failure(gate.Public(ctx, e.Err)))
		case e.Reply == nil:
			send(c.with("delta", object{"content": e.Text}, nil))
		default:
			send(c.with("delta", object{}, finishReason(e.Reply)))
			if withUsage {
				c.Choices, c.Usage = []object{}, usage(e.Reply)
				send(c)
			}
			_ = out.Send("", []byte("[DONE]"))
		}
	}
	return nil
}
