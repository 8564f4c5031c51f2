package gate

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/fault"
)

// Public returns what a client may know of an error. Anything but a fault goes to the log instead.
func Public(ctx context.Context, err error) *fault.Error {
	if f := fault.As(err); f != nil {
		return f
	}
	if ctx.Err() != nil {
		return fault.New(fault.Canceled, "The request was canceled.")
	}
	slog.ErrorContext(ctx, "a request met an internal error", "error", err)
	return fault.New(fault.Internal, "The server met an internal error.").WithHint("Its log has the cause, under request %s.", RequestID(ctx))
}

// Shown shapes a fault as a top-level GraphQL error.
func Shown(f *fault.Error) *gqlerror.Error {
	e := graph.NewUserError(f)
	extensions := map[string]any{"code": e.Code}
	if e.Field != nil {
		extensions["field"] = *e.Field
	}
	if e.RetryAfterSeconds != nil {
		extensions["retryAfterSeconds"] = *e.RetryAfterSeconds
	}
	return &gqlerror.Error{Message: e.Message, Extensions: extensions}
}

type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error { return e.error }

// WithStatus gives a fault a more exact HTTP status than its code's.
func WithStatus(err error, status int) error { return statusError{err, status} }

// statuses has the codes whose status is not 400.
var statuses = map[fault.Code]int{
	fault.Unauthenticated: http.StatusUnauthorized,
	fault.Forbidden:       http.StatusForbidden,
	fault.QuotaExceeded:   http.StatusForbidden,
	fault.NotFound:        http.StatusNotFound,
	fault.Conflict:        http.StatusConflict,
	fault.InvalidState:    http.StatusConflict,
	fault.Expired:         http.StatusGone,
	fault.RateLimited:     http.StatusTooManyRequests,
	fault.Canceled:        499, // As nginx logs a client that has left.
	fault.Internal:        http.StatusInternalServerError,
	fault.StorageFailed:   http.StatusInternalServerError,
	fault.ArtifactCorrupt: http.StatusInternalServerError,
	fault.EngineFailed:    http.StatusBadGateway,
	fault.EmptyReply:      http.StatusBadGateway,
	fault.Overloaded:      http.StatusServiceUnavailable,
	fault.Unavailable:     http.StatusServiceUnavailable,
	fault.Timeout:         http.StatusGatewayTimeout,
	fault.DiskFull:        http.StatusInsufficientStorage,
}

// Refusal sets the headers for an error, and returns its status with the fault to show.
func Refusal(w http.ResponseWriter, r *http.Request, err error) (int, *fault.Error) {
	f := Public(r.Context(), err)
	Note(r.Context(), slog.String("code", string(f.Code)))
	if wait := graph.NewUserError(f).RetryAfterSeconds; wait != nil {
		w.Header().Set("Retry-After", strconv.Itoa(*wait))
	}
	if f.Code == fault.Unauthenticated {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if exact, ok := errors.AsType[statusError](err); ok {
		return exact.status, f
	}
	if status, ok := statuses[f.Code]; ok {
		return status, f
	}
	return http.StatusBadRequest, f
}

// GraphQLResponse is the media type of GraphQL over HTTP.
const GraphQLResponse = "application/graphql-response+json"

// Refuse answers with every fault of an error, in the shape of a GraphQL response.
func Refuse(w http.ResponseWriter, r *http.Request, err error) {
	status, first := Refusal(w, r, err)
	shown := gqlerror.List{Shown(first)}
	faults, _ := fault.Split(err)
	for _, f := range faults {
		if f != first {
			shown = append(shown, Shown(f))
		}
	}
	mediaType := "application/json"
	// Only under this type does a client read the errors of a response that is not 2xx.
	if strings.Contains(r.Header.Get("Accept"), GraphQLResponse) {
		mediaType = GraphQLResponse
	}
	WriteJSON(w, mediaType, status, map[string]any{"errors": shown})
}

// WriteJSON sends a whole answer.
func WriteJSON(w http.ResponseWriter, mediaType string, status int, body any) {
	w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails when the client has left.
}
