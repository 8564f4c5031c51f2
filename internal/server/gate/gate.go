// Package gate holds what every route shares: who is calling, whether they are within their limits,
// how a refusal is told, and what the log says of a request.
package gate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/limit"
	"github.com/tiltyard/tiltyard/internal/textfile"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Gate lets callers and their requests in.
type Gate struct {
	Tokens  *auth.Tokens
	Limiter *limit.Limiter
	Bodies  *limit.Bodies
	Shape   limit.Shape
	// ReadTimeout is how long a request may take to arrive.
	ReadTimeout time.Duration
	// ClosedBoard shuts out visitors and callers without a key.
	ClosedBoard bool
}

type barKey struct{}

// Bar returns a context whose every request Admit refuses for that reason.
func Bar(ctx context.Context, reason error) context.Context {
	return context.WithValue(ctx, barKey{}, reason)
}

// Barred returns the reason that Bar was given, or nil.
func Barred(ctx context.Context) error {
	reason, _ := ctx.Value(barKey{}).(error)
	return reason
}

// Admit counts a request, and returns a context in which the holder of an Authorization value is the
// viewer. An empty value is a caller without a key. A wrong key is never taken for none, and counts
// against its address.
func (g *Gate) Admit(ctx context.Context, authorization string) (context.Context, error) {
	if err := Barred(ctx); err != nil {
		return ctx, err
	}
	v, refusal := g.identify(ctx, authorization)
	if refusal == nil {
		v.ShutOut = g.ClosedBoard && v.KeyID == ""
		ctx = viewer.With(ctx, v)
	}
	if v.UID != "" {
		Note(ctx, slog.String("caller", v.UID))
	}
	if err := g.Limiter.Requests(ctx, 1); err != nil {
		return ctx, err
	}
	return ctx, refusal
}

func (g *Gate) identify(ctx context.Context, authorization string) (viewer.Viewer, error) {
	words := strings.Fields(authorization)
	if len(words) == 0 {
		return viewer.Viewer{}, nil
	}
	if len(words) != 2 || !strings.EqualFold(words[0], "Bearer") {
		return viewer.Viewer{}, fault.New(fault.Unauthenticated, "The Authorization value is malformed.").WithHint("Write it as Bearer KEY.")
	}
	return g.Tokens.Authenticate(ctx, words[1])
}

// ReadJSON decodes a request's body. Its memory counts against the caller until the request ends.
func (g *Gate) ReadJSON(r *http.Request, into any) error {
	if r.ContentLength > int64(g.Bodies.Largest) {
		return WithStatus(g.Bodies.TooLarge(), http.StatusRequestEntityTooLarge)
	}
	body, release, err := g.Bodies.Read(r.Context(), r.Body)
	context.AfterFunc(r.Context(), release)
	switch {
	case err == nil:
		return g.Decode(body, into)
	case fault.Is(err, fault.LimitExceeded):
		return WithStatus(err, http.StatusRequestEntityTooLarge)
	case fault.As(err) != nil:
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return WithStatus(g.TooSlow(), http.StatusRequestTimeout)
	}
	return fault.New(fault.InvalidInput, "The request's body broke off.")
}

// TooSlow is the refusal of a request that has not arrived in time.
func (g *Gate) TooSlow() *fault.Error {
	return fault.New(fault.Timeout, "The request took more than %s to arrive (--read-timeout).", g.ReadTimeout)
}

// Decode reads one JSON object. Its errors never quote the text, which may hold a secret.
func (g *Gate) Decode(data []byte, into any) error {
	data = textfile.Bytes(data)
	if err := g.Shape.CheckJSON(data); err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err := decoder.Decode(into)
	if err == nil && len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		return fault.New(fault.InvalidInput, "The request goes on after its JSON, at byte %d.", decoder.InputOffset())
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kind, _, _ := strings.Cut(wrong.Value, " ")
		if wrong.Field == "" {
			return fault.New(fault.InvalidInput, "The request is a JSON %s.", kind).WithHint("Send one object.")
		}
		return fault.New(fault.InvalidInput, "%s cannot be this %s.", wrong.Field, kind).At(wrong.Field)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fault.New(fault.InvalidInput, "The request is no JSON: %v, at byte %d.", syntax, syntax.Offset)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.New(fault.InvalidInput, "The request's JSON is empty or cut short.")
	}
	return err
}
