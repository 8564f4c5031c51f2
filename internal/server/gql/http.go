package gql

import (
	"context"
	"errors"
	"mime"
	"net/http"
	"strings"

	"github.com/munnerz/goautoneg"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/server/gate"
	"github.com/tiltyard/tiltyard/internal/server/sse"
)

const (
	plainJSON    = "application/json"
	responseJSON = gate.GraphQLResponse
	eventStream  = "text/event-stream"
)

// serveRequest follows GraphQL over HTTP, and for events the "distinct connections" mode of graphql-sse.
func (h *Handler) serveRequest(w http.ResponseWriter, r *http.Request) error {
	ctx, err := h.Gate.Admit(r.Context(), r.Header.Get("Authorization"))
	if err != nil {
		return err
	}
	req, err := h.read(w, r.WithContext(ctx))
	if err != nil {
		return err
	}
	op, err := h.prepare(ctx, req)
	mediaType := negotiate(r.Header.Get("Accept"), op)
	if e, ok := errors.AsType[*invalidError](err); ok {
		refuseDocument(w, mediaType, e)
		return nil
	}
	switch {
	case err != nil:
		return err
	case op.kind == ast.Mutation && r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		return gate.WithStatus(fault.New(fault.InvalidInput, "A mutation needs POST."), http.StatusMethodNotAllowed)
	case op.kind == ast.Subscription && mediaType != eventStream:
		return gate.WithStatus(fault.New(fault.InvalidInput, "A subscription needs a websocket, or the header Accept: text/event-stream."), http.StatusNotAcceptable)
	}
	release, err := h.admit(ctx, op)
	if err != nil {
		return err
	}
	defer release()

	if mediaType == eventStream {
		h.stream(ctx, w, op)
		return nil
	}
	answered := false
	_ = h.run(ctx, op, func(result []byte) error {
		answered = true
		w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
		_, err := w.Write(result)
		return err
	})
	if !answered {
		return ctx.Err()
	}
	return nil
}

func (h *Handler) read(w http.ResponseWriter, r *http.Request) (req request, err error) {
	switch r.Method {
	case http.MethodGet:
		query := r.URL.Query()
		req.Query, req.OperationName = query.Get("query"), query.Get("operationName")
		for name, into := range map[string]any{"variables": &req.Variables, "extensions": &req.Extensions} {
			if text := query.Get(name); text != "" {
				if err := h.Gate.Decode([]byte(text), into); err != nil {
					return req, fault.At(err, name)
				}
			}
		}
		return req, nil
	case http.MethodPost:
		// A form on another site cannot send this type without asking first.
		if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != plainJSON {
			return req, gate.WithStatus(fault.New(fault.InvalidInput, "The request needs the header Content-Type: application/json."), http.StatusUnsupportedMediaType)
		}
		err = h.Gate.ReadJSON(r, &req)
		return req, err
	}
	w.Header().Set("Allow", "GET, POST")
	return req, gate.WithStatus(fault.New(fault.InvalidInput, "Use GET or POST."), http.StatusMethodNotAllowed)
}

// negotiate picks the answer's media type. op is nil for a request that was refused.
func negotiate(accept string, op *operation) string {
	if op != nil && op.kind == ast.Subscription && strings.Contains(accept, eventStream) {
		return eventStream
	}
	if chosen := goautoneg.Negotiate(accept, []string{plainJSON, responseJSON, eventStream}); chosen != "" {
		return chosen
	}
	return plainJSON
}

func refuseDocument(w http.ResponseWriter, mediaType string, e *invalidError) {
	refusal := response{Errors: e.shown}
	switch {
	case mediaType == eventStream:
		events := sse.Open(w)
		defer events.Close()
		finish(events, refusal)
	case mediaType == responseJSON && !errors.Is(e, errNotPersisted):
		gate.WriteJSON(w, mediaType, http.StatusBadRequest, refusal)
	default:
		// Under the older type, a client cannot tell our 400 from a proxy's.
		gate.WriteJSON(w, plainJSON, http.StatusOK, refusal)
	}
}

func (h *Handler) stream(ctx context.Context, w http.ResponseWriter, op *operation) {
	ctx, cancel := h.Auth.WhileValid(ctx)
	defer cancel(nil)
	if op.endless() {
		defer context.AfterFunc(h.Draining, func() { cancel(nil) })()
	}
	defer h.streams.open()()
	events := sse.Open(w)
	defer events.Close()
	err := h.run(ctx, op, func(result []byte) error { return events.Send("next", result) })
	// Any other end comes without "complete", so that the client connects again.
	if cause := context.Cause(ctx); err == nil && cause == nil {
		finish(events)
	} else if fault.Is(cause, fault.Unauthenticated) {
		finish(events, response{Errors: shown(ctx, cause)})
	}
}

// finish ends a stream. A client that has left needs no end, so errors do not matter.
func finish(events *sse.Stream, last ...response) {
	for _, result := range last {
		_ = events.Send("next", result.json())
	}
	_ = events.Send("complete", nil)
}
