package engine

import (
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/tiltyard/tiltyard/internal/serving/engine/sample"
	"github.com/tiltyard/tiltyard/internal/serving/engine/schedule"
	"github.com/tiltyard/tiltyard/internal/serving/engine/wire"
)

const maxBodyBytes = 4 << 20

// handler writes a response, or returns the error to write in its place.
type handler func(w http.ResponseWriter, r *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := h(w, r)
	if err == nil {
		return
	}
	failure := describe(err)
	if failure.Type == wire.ErrorOverloaded {
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(failure.Code)
	_ = json.NewEncoder(w).Encode(wire.Failure{Error: failure})
}

func (e *Engine) routes(key string) http.Handler {
	mux := http.NewServeMux()
	// As in llama-server, probes need no key.
	mux.Handle("GET /health", handler(e.health))
	mux.Handle("GET /props", guard(key, e.props))
	mux.Handle("POST /threads", guard(key, e.setThreads))
	mux.Handle("POST /tokenize", guard(key, e.tokenize))
	mux.Handle("POST /completion", guard(key, e.complete))
	mux.Handle("POST /embedding", guard(key, e.embed))
	return mux
}

func guard(key string, next handler) handler {
	want := []byte("Bearer " + key)
	return func(w http.ResponseWriter, r *http.Request) error {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), want) != 1 {
			return &wire.Error{Code: http.StatusUnauthorized, Type: wire.ErrorAuthentication, Message: "The key is missing or wrong."}
		}
		return next(w, r)
	}
}

func (e *Engine) health(w http.ResponseWriter, _ *http.Request) error {
	pending := 0
	if e.scheduler != nil {
		if stalled := e.scheduler.Stalled(); stalled > e.options.StallTimeout {
			message := fmt.Sprintf("Decoding has made no progress for %s.", stalled.Round(time.Second))
			return &wire.Error{Code: http.StatusServiceUnavailable, Type: wire.ErrorUnavailable, Message: message}
		}
		pending = e.scheduler.Pending()
	}
	return respond(w, map[string]any{"status": "ok", "pending": pending})
}

func (e *Engine) props(w http.ResponseWriter, _ *http.Request) error {
	return respond(w, wire.Props{Slots: maxBranches, BuiltIn: true})
}

func (e *Engine) setThreads(w http.ResponseWriter, r *http.Request) error {
	var req wire.Threads
	if err := readBody(w, r, &req); err != nil {
		return err
	}
	if req.Threads < 1 || req.Threads > maxThreads {
		return invalid("The number of threads must be from 1 to %d.", maxThreads)
	}
	if e.context != nil {
		e.context.SetThreads(req.Threads)
	}
	return respond(w, req)
}

func (e *Engine) tokenize(w http.ResponseWriter, r *http.Request) error {
	var req wire.TokenizeRequest
	if err := readBody(w, r, &req); err != nil {
		return err
	}
	if req.AddSpecial || req.ParseSpecial {
		return invalid("This engine neither adds nor reads control tokens; send their ids.")
	}
	select {
	case e.tokenizing <- struct{}{}:
	case <-r.Context().Done():
		return r.Context().Err()
	}
	ids, err := e.model.Tokenize(req.Content)
	<-e.tokenizing
	if err != nil {
		return invalid("The model's tokenizer cannot spell this text.")
	}
	return respond(w, wire.Tokens{Tokens: ids})
}

// readBody reads to the body's end, for only then does the server notice a client that goes away.
func readBody(w http.ResponseWriter, r *http.Request, into any) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		message := fmt.Sprintf("The request is larger than %d MiB.", maxBodyBytes>>20)
		return &wire.Error{Code: http.StatusRequestEntityTooLarge, Type: wire.ErrorTooLarge, Message: message}
	}
	if err != nil {
		return invalid("The request's body was cut short.")
	}
	if err := json.Unmarshal(body, into); err != nil {
		return invalid("The request is not the JSON that this path takes: %v.", err)
	}
	return nil
}

func respond(w http.ResponseWriter, body any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	// A client that has gone cannot be told.
	_, _ = w.Write(encoded)
	return nil
}

func invalid(format string, args ...any) error {
	return &wire.Error{Code: http.StatusBadRequest, Type: wire.ErrorInvalid, Message: fmt.Sprintf(format, args...)}
}

func tooLarge(format string, args ...any) error {
	return &wire.Error{Code: http.StatusBadRequest, Type: wire.ErrorTooLarge, Message: fmt.Sprintf(format, args...)}
}

func describe(err error) *wire.Error {
	if known, ok := errors.AsType[*wire.Error](err); ok {
		return known
	}
	switch {
	case errors.Is(err, schedule.ErrQueueFull):
		return &wire.Error{Code: http.StatusTooManyRequests, Type: wire.ErrorOverloaded, Message: "The engine's queue is full."}
	case errors.Is(err, schedule.ErrStopped):
		return &wire.Error{Code: http.StatusServiceUnavailable, Type: wire.ErrorUnavailable, Message: "The engine is stopping."}
	case errors.Is(err, sample.ErrNotFinite):
		return &wire.Error{Code: http.StatusInternalServerError, Type: wire.ErrorServer, Message: "The model's output holds NaN or infinity."}
	}
	return &wire.Error{Code: http.StatusInternalServerError, Type: wire.ErrorServer, Message: err.Error()}
}
