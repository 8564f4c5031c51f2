package gql

import (
	"encoding/json"
	"strings"

	"github.com/coder/websocket"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// A protocol names the messages in which the two websocket protocols differ.
type protocol struct{ subscribe, stop, next, keepAlive string }

const (
	currentProtocol = "graphql-transport-ws"
	// legacyProtocol is that of subscriptions-transport-ws, which many mobile clients speak by default.
	legacyProtocol = "graphql-ws"
)

var protocols = map[string]protocol{
	currentProtocol: {subscribe: "subscribe", stop: "complete", next: "next", keepAlive: "pong"},
	legacyProtocol:  {subscribe: "start", stop: "stop", next: "data", keepAlive: "ka"},
}

// The close codes of graphql-transport-ws.
const (
	closeBadRequest         websocket.StatusCode = 4400
	closeNotInitialised     websocket.StatusCode = 4401
	closeForbidden          websocket.StatusCode = 4403
	closeUnknownProtocol    websocket.StatusCode = 4406
	closeInitTimeout        websocket.StatusCode = 4408
	closeDuplicateID        websocket.StatusCode = 4409
	closeInitialisedAlready websocket.StatusCode = 4429
)

// closeCode tells a client whether to come back with another key, later, or not at all.
func closeCode(f *fault.Error) websocket.StatusCode {
	switch f.Code {
	case fault.Unauthenticated:
		return closeForbidden
	case fault.LimitExceeded:
		return websocket.StatusMessageTooBig
	case fault.InvalidInput:
		return closeBadRequest
	}
	return websocket.StatusTryAgainLater
}

// closeReason cuts a sentence to what a close frame holds.
func closeReason(sentence string) string {
	return strings.ToValidUTF8(sentence[:min(len(sentence), 123)], "")
}

type message struct {
	Type    string          `json:"type"`
	ID      string          `json:"id"`
	Payload json.RawMessage `json:"payload"`
}

func (m message) json() []byte {
	encoded := make([]byte, 0, 64+len(m.ID)+len(m.Payload))
	encoded = append(append(append(encoded, `{"type":"`...), m.Type...), '"')
	if m.ID != "" {
		id, _ := json.Marshal(m.ID) // A string always marshals.
		encoded = append(append(encoded, `,"id":`...), id...)
	}
	if m.Payload != nil {
		encoded = append(append(encoded, `,"payload":`...), m.Payload...)
	}
	return append(encoded, '}')
}

// initPayload carries the key, since a browser cannot set a websocket's headers. Names match in any
// letter case, and some clients put theirs under "headers".
type initPayload struct {
	Authorization string
	Headers       struct{ Authorization string }
}
