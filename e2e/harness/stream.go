package harness

import (
	"context"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/tmaxmax/go-sse"
)

// Stream is a subscription.
type Stream struct {
	// Responses has each whole response, and is closed when the stream ends in any way.
	Responses <-chan gjson.Result
	// Close ends it from this side.
	Close context.CancelFunc
	t     testing.TB
}

func (c *Client) stream(ctx context.Context, cancel context.CancelFunc, read func(emit func(json string))) *Stream {
	responses := make(chan gjson.Result)
	go func() {
		defer close(responses)
		read(func(json string) {
			select {
			case responses <- gjson.Parse(json):
			case <-ctx.Done():
			}
		})
	}()
	return &Stream{Responses: responses, Close: cancel, t: c.t}
}

// Subscribe opens a subscription over a websocket of its own, in the graphql-transport-ws protocol.
func (c *Client) Subscribe(query string, variables M) *Stream {
	c.t.Helper()
	stream, err := c.Dial(query, variables)
	require.NoError(c.t, err)
	return stream
}

// Dial is Subscribe for a server that may be away. Any goroutine may call it.
func (c *Client) Dial(query string, variables M) (*Stream, error) {
	ctx, cancel := context.WithCancel(c.t.Context())
	conn, _, err := websocket.Dial(ctx, c.server.URL+"/graphql", &websocket.DialOptions{Subprotocols: []string{"graphql-transport-ws"}}) //nolint:bodyclose // The library closes it.
	if err != nil {
		cancel()
		return nil, err
	}
	conn.SetReadLimit(-1)
	payload := M{}
	if c.Key != "" {
		payload["Authorization"] = "Bearer " + c.Key
	}

	return c.stream(ctx, cancel, func(emit func(string)) {
		defer conn.CloseNow() //nolint:errcheck // The stream is over.
		_ = wsjson.Write(ctx, conn, M{"type": "connection_init", "payload": payload})
		for {
			_, data, err := conn.Read(ctx)
			if err != nil {
				return
			}
			switch message := gjson.ParseBytes(data); message.Get("type").String() {
			case "connection_ack":
				_ = wsjson.Write(ctx, conn, M{"type": "subscribe", "id": "1", "payload": M{"query": query, "variables": variables}})
			case "ping":
				_ = wsjson.Write(ctx, conn, M{"type": "pong"})
			case "next":
				emit(message.Get("payload").Raw)
			case "error":
				emit(`{"errors":` + message.Get("payload").Raw + `}`)
				return
			case "complete":
				return
			}
		}
	}), nil
}

// SubscribeSSE opens a subscription over server-sent events.
func (c *Client) SubscribeSSE(query string, variables M) *Stream {
	c.t.Helper()
	stream, err := c.DialSSE(query, variables)
	require.NoError(c.t, err)
	return stream
}

// DialSSE is SubscribeSSE for a server that may be away. Any goroutine may call it.
func (c *Client) DialSSE(query string, variables M) (*Stream, error) {
	ctx, cancel := context.WithCancel(c.t.Context())
	response, err := c.send(ctx, "text/event-stream", query, variables)
	if err != nil {
		cancel()
		return nil, err
	}
	return c.stream(ctx, cancel, func(emit func(string)) {
		defer response.Body.Close()
		for event := range sse.Read(response.Body, &sse.ReadConfig{MaxEventSize: 16 << 20}) {
			if event.Data != "" {
				emit(event.Data)
			}
		}
	}), nil
}

// Next returns the value of the subscription's field in the next response, which must have no
// error. After the end it returns a result that does not exist.
func (s *Stream) Next() gjson.Result {
	s.t.Helper()
	response := Receive(s.t, s.Responses)
	require.Empty(s.t, response.Get("errors").Raw)
	return response.Get("data.*")
}

// Until returns the next value that matches, which must come before the end.
func (s *Stream) Until(matches func(gjson.Result) bool) gjson.Result {
	s.t.Helper()
	for {
		value := s.Next()
		require.True(s.t, value.Exists(), "the stream ended")
		if matches(value) {
			return value
		}
	}
}

// All returns the values up to the end.
func (s *Stream) All() (values []gjson.Result) {
	s.t.Helper()
	defer s.Close()
	for value := s.Next(); value.Exists(); value = s.Next() {
		values = append(values, value)
	}
	return values
}
