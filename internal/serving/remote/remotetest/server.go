// Package remotetest is a loopback stand-in for an OpenAI-compatible server.
package remotetest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/serving/remote"
)

// Model is the model that Server.Client asks for.
const Model = "stand-in"

// Request is what a client sent.
type Request struct {
	Model    string           `json:"model"`
	Messages []remote.Message `json:"messages"`
	Stream   bool             `json:"stream"`
	// Fields is the whole body.
	Fields map[string]any `json:"-"`
	// Key is the bearer token.
	Key string `json:"-"`
	// Context ends when the client gives up.
	Context context.Context `json:"-"`
}

// Last returns the text of the last message.
func (r Request) Last() string { return r.Messages[len(r.Messages)-1].Content }

// Answer is what the stand-in sends back. It ignores stop words and token limits.
type Answer struct {
	// Text is the reply. A stream gets it word by word.
	Text string
	// Pieces replaces Text, to choose where a stream splits it.
	Pieces []string
	// FinishReason is "stop" by default.
	FinishReason string
	// Status and Body, if either is set, are sent as they are, in place of a reply.
	Status int
	Body   string
	Header http.Header
}

// Say returns a script that always gives the same reply.
func Say(text string) func(Request) Answer {
	return func(Request) Answer { return Answer{Text: text} }
}

// Server answers by a script, and records its requests.
type Server struct {
	// URL is the base URL, ending in /v1.
	URL string

	t        testing.TB
	script   func(Request) Answer
	mu       sync.Mutex
	requests []Request
}

// New starts a server that stops with the test. Concurrent requests call script concurrently.
func New(t testing.TB, script func(Request) Answer) *Server {
	t.Helper()
	s := &Server{t: t, script: script}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", s.serve)
	listener := httptest.NewServer(mux)
	t.Cleanup(listener.Close)
	s.URL = listener.URL + "/v1"
	return s
}

// Client returns a new client of this server, without a key.
func (s *Server) Client() *remote.Client {
	s.t.Helper()
	client, err := remote.New(remote.Config{BaseURL: s.URL, Model: Model})
	require.NoError(s.t, err)
	return client
}

// Requests returns the requests so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	req := Request{Key: strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), Context: r.Context()}
	body, err := io.ReadAll(r.Body)
	if err != nil || json.Unmarshal(body, &req) != nil || json.Unmarshal(body, &req.Fields) != nil || len(req.Messages) == 0 {
		http.Error(w, `{"error":{"message":"expected JSON with messages"}}`, http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	s.requests = append(s.requests, req)
	s.mu.Unlock()
	s.script(req).write(w, req.Stream)
}

type object = map[string]any

func (a Answer) write(w http.ResponseWriter, stream bool) {
	w.Header().Set("Content-Type", "application/json")
	maps.Copy(w.Header(), a.Header)
	pieces, finish := a.Pieces, cmp.Or(a.FinishReason, "stop")
	if pieces == nil {
		pieces = strings.SplitAfter(a.Text, " ")
	}
	switch {
	case a.Status != 0 || a.Body != "":
		w.WriteHeader(cmp.Or(a.Status, http.StatusOK))
		fmt.Fprint(w, a.Body)
	case stream:
		w.Header().Set("Content-Type", "text/event-stream")
		for _, piece := range pieces {
			fmt.Fprintf(w, "data: %s\n\n", completion(object{"delta": object{"content": piece}}))
			_ = http.NewResponseController(w).Flush() // A client may leave at a stop word.
		}
		fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", completion(object{"delta": object{}, "finish_reason": finish}))
	default:
		fmt.Fprint(w, completion(object{"message": object{"role": "assistant", "content": strings.Join(pieces, "")}, "finish_reason": finish}))
	}
}

func completion(choice object) string { return encode(object{"choices": []object{choice}}) }
