package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
)

var errNoCompletion = errors.New("the answer is no chat completion")

// wireResponse is a whole answer, or one event of a stream.
type wireResponse struct {
	Choices []struct {
		Message      *wireText `json:"message"`
		Delta        wireText  `json:"delta"`
		FinishReason string    `json:"finish_reason"`
	} `json:"choices"`
	Usage *struct {
		Input  int `json:"prompt_tokens"`
		Output int `json:"completion_tokens"`
	} `json:"usage"`
	Error any `json:"error"`
}

type wireText struct {
	Content string `json:"content"`
	Refusal string `json:"refusal"`
}

func (t wireText) text() string { return cmp.Or(t.Content, t.Refusal) }

// decode parses one JSON answer, and notes its counts and its ending in reply.
func decode(data []byte, reply *Reply) (wireResponse, error) {
	var w wireResponse
	if json.Unmarshal(data, &w) != nil {
		return w, errNoCompletion
	}
	if w.Error != nil {
		// Gateways, and streams that have begun, report a failure inside a success.
		return w, &refusal{status: http.StatusOK, body: string(data)}
	}
	if w.Usage != nil {
		reply.InputTokens, reply.OutputTokens = w.Usage.Input, w.Usage.Output
	}
	if len(w.Choices) > 0 && w.Choices[0].FinishReason == "length" {
		reply.Truncated = true
	}
	return w, nil
}

func readWhole(body io.Reader, text *cutter) (Reply, error) {
	data, err := io.ReadAll(body)
	if err != nil {
		return Reply{}, err
	}
	var reply Reply
	w, err := decode(data, &reply)
	if err != nil {
		return Reply{}, err
	}
	if len(w.Choices) == 0 || w.Choices[0].Message == nil {
		return Reply{}, errNoCompletion
	}
	text.add(w.Choices[0].Message.text())
	return text.finish(reply), nil
}

func readStream(body io.Reader, text *cutter) (Reply, error) {
	var reply Reply
	finished := false
	lines := bufio.NewReader(body)
	for !text.stopped {
		line, readErr := lines.ReadBytes('\n')
		data, isData := bytes.CutPrefix(line, []byte("data:"))
		data = bytes.TrimSpace(data)
		if string(data) == "[DONE]" || (finished && errors.Is(readErr, io.EOF)) {
			break
		}
		// The last event may lack its line end; anything else before an error is a fragment.
		if readErr != nil && !json.Valid(data) {
			return Reply{}, readErr
		}
		if !isData || len(data) == 0 {
			continue
		}
		w, err := decode(data, &reply)
		if err != nil {
			return Reply{}, err
		}
		if len(w.Choices) > 0 {
			text.add(w.Choices[0].Delta.text())
			finished = finished || w.Choices[0].FinishReason != ""
		}
	}
	return text.finish(reply), nil
}
