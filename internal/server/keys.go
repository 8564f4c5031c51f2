package server

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/tiltyard/tiltyard/internal/auth/viewer"
	"github.com/tiltyard/tiltyard/internal/fault"
)

// withViewer returns a context in which the holder of an Authorization value is the viewer. An
// empty value leaves the context as it is.
func (s *Server) withViewer(ctx context.Context, authorization string) (context.Context, error) {
	words := strings.Fields(authorization)
	if len(words) == 0 {
		return ctx, nil
	}
	if len(words) != 2 || !strings.EqualFold(words[0], "Bearer") {
		return ctx, fault.New(fault.Unauthenticated, "The Authorization value is malformed.").WithHint("Write it as Bearer KEY.")
	}
	v, err := s.services.Tokens.Authenticate(ctx, words[1])
	return viewer.With(ctx, v), err
}

// authenticated lets in requests with a valid key or with none. A wrong key is never taken for none.
func (s *Server) authenticated(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, err := s.withViewer(r.Context(), r.Header.Get("Authorization"))
		if err == nil {
			next.ServeHTTP(w, r.WithContext(ctx))
			return
		}
		status := http.StatusServiceUnavailable
		if fault.Is(err, fault.Unauthenticated) {
			status = http.StatusUnauthorized
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(map[string]gqlerror.List{"errors": {present(ctx, err)}})
	})
}
