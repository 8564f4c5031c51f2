// Package api_test holds the real binary to its protocols, its limits and its rules of access.
package api_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

type M = harness.M

const (
	statusOf   = `subscription($slug: String!) { submissionStatus(slug: $slug) { status } }`
	chatStream = `subscription($input: ChatInput!) { chatStream(input: $input) { text reply { text } userErrors { code retryAfterSeconds } } }`
	chatOnce   = `mutation($input: ChatInput!) { chat(input: $input) { reply { text } userErrors { code message retryAfterSeconds } } }`
	newVisitor = `mutation { visitorTokenCreate { token voter } }`
	greeting   = "Well met, traveller."
	// hold is the message that a heldEndpoint does not answer until it is told to.
	hold = "hold on"
)

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func saying(slug, text string) M {
	return M{"input": M{"submission": slug, "conversation": harness.Conversation(text)}}
}

func greeter(t *testing.T, s *harness.Server, name string) string {
	t.Helper()
	return s.Endpoint(name, remotetest.New(t, remotetest.Say(greeting)).URL)
}

// heldEndpoint tells of each held message on arrived, and answers them all once release is closed.
func heldEndpoint(t *testing.T, s *harness.Server) (slug string, arrived <-chan bool, release chan<- bool) {
	t.Helper()
	came, open := make(chan bool, 64), make(chan bool)
	return s.Endpoint("held", remotetest.New(t, func(r remotetest.Request) remotetest.Answer {
		if r.Last() == hold {
			came <- true
			select {
			case <-open:
			case <-r.Context.Done():
			}
		}
		return remotetest.Answer{Text: greeting}
	}).URL), came, open
}

// refusedFor checks that a response's first error has the code and holds the words.
func refusedFor(t *testing.T, response gjson.Result, code, words string) {
	t.Helper()
	assert.Equal(t, code, response.Get("errors.0.extensions.code").String(), "%.300s", response.Raw)
	assert.Contains(t, response.Get("errors.0.message").String(), words)
}

// A socket is a websocket whose every message is the test's own.
type socket struct {
	*websocket.Conn
	t   *testing.T
	ctx context.Context
}

func dial(t *testing.T, s *harness.Server, protocols ...string) socket {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	conn, _, err := websocket.Dial(ctx, s.URL+"/graphql", &websocket.DialOptions{Subprotocols: protocols}) //nolint:bodyclose // The library closes it.
	require.NoError(t, err)
	conn.SetReadLimit(-1)
	t.Cleanup(func() {
		_ = conn.CloseNow()
		cancel()
	})
	return socket{conn, t, ctx}
}

// knock sends connection_init, and open also waits for its answer.
func knock(t *testing.T, s *harness.Server, key string) socket {
	t.Helper()
	ws, payload := dial(t, s, "graphql-transport-ws"), M{}
	if key != "" {
		payload["Authorization"] = "Bearer " + key
	}
	ws.send(M{"type": "connection_init", "payload": payload})
	return ws
}

func open(t *testing.T, s *harness.Server, key string) socket {
	t.Helper()
	ws := knock(t, s, key)
	ws.expect("connection_ack")
	return ws
}

func (ws socket) send(message any) {
	ws.t.Helper()
	require.NoError(ws.t, wsjson.Write(ws.ctx, ws.Conn, message))
}

func (ws socket) subscribe(id, query string, variables M) {
	ws.t.Helper()
	ws.send(M{"type": "subscribe", "id": id, "payload": M{"query": query, "variables": variables}})
}

// next passes over keep-alives.
func (ws socket) next() (gjson.Result, error) {
	for {
		_, data, err := ws.Read(ws.ctx)
		if text := string(data); text != `{"type":"pong"}` && text != `{"type":"ka"}` {
			return gjson.Parse(text), err
		}
	}
}

// expect returns the payload of the next message, which must be of that type.
func (ws socket) expect(kind string) gjson.Result {
	ws.t.Helper()
	message, err := ws.next()
	require.NoError(ws.t, err)
	require.Equal(ws.t, kind, message.Get("type").String(), message.Raw)
	return message.Get("payload")
}

// closes checks that nothing more comes but a close frame with the code and the words.
func (ws socket) closes(code websocket.StatusCode, words string) {
	ws.t.Helper()
	message, err := ws.next()
	var frame websocket.CloseError
	require.ErrorAs(ws.t, err, &frame, message.Raw)
	assert.Equal(ws.t, code, frame.Code)
	assert.Contains(ws.t, frame.Reason, words)
}

// logged waits for the first JSON line of the log that holds all the texts.
func logged(t *testing.T, s *harness.Server, texts ...string) (found gjson.Result) {
	t.Helper()
	harness.Until(t, "the log has "+strings.Join(texts, " and "), func() bool {
	lines:
		for line := range strings.Lines(s.Log()) {
			for _, text := range texts {
				if !strings.Contains(line, text) {
					continue lines
				}
			}
			found = gjson.Parse(line)
			return true
		}
		return false
	})
	return found
}
