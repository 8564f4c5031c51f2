package server

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"runtime/debug"
	"strings"

	"github.com/tiltyard/tiltyard/internal/limit"
	"github.com/tiltyard/tiltyard/internal/logging"
	"github.com/tiltyard/tiltyard/internal/server/gate"
)

// otherRoute stands for the console's files, and for what matches no route.
const otherRoute = "other"

var requestID = regexp.MustCompile(`^[A-Za-z0-9-]{8,64}$`)

// observed gives each request its id, its address, its log line and its metrics. Of the URL they
// know only the route, since the rest is the caller's text.
func (s *Server) observed(next http.Handler, isRoute func(pattern string) bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id := r.Header.Get("X-Request-Id")
		if !requestID.MatchString(id) {
			id = strings.ToLower(rand.Text()[:16])
		}
		w.Header().Set("X-Request-Id", id)
		ctx, entry := gate.Begin(logging.With(limit.WithAddress(r.Context(), s.config.Proxies.Client(r)), slog.String("request", id)), id)
		r = r.WithContext(ctx)
		answer := &recorder{ResponseWriter: w}

		defer func() {
			route, status, level := r.Pattern, cmp.Or(answer.status, http.StatusOK), slog.LevelInfo
			if !isRoute(route) {
				route = otherRoute
			}
			if route == otherRoute || status == http.StatusSwitchingProtocols || (isProbe(r) && status == http.StatusOK) {
				level = slog.LevelDebug
			}
			took := entry.End(ctx, level, "request", slog.String("route", route), slog.Int("status", status))
			s.metrics.Request(route, status, took, status == http.StatusSwitchingProtocols || strings.HasPrefix(w.Header().Get("Content-Type"), "text/event-stream"))
		}()
		defer func() {
			switch p := recover(); {
			case p == nil:
			case p == http.ErrAbortHandler || answer.status != 0: //nolint:errorlint // It is never wrapped.
				panic(p)
			default:
				gate.Refuse(answer, r, fmt.Errorf("panic: %v\n%s", p, debug.Stack()))
			}
		}()
		next.ServeHTTP(answer, r)
	})
}

// recorder notes an answer's status, which is zero until it begins.
type recorder struct {
	http.ResponseWriter
	status int
}

func (r *recorder) WriteHeader(status int) {
	r.status = cmp.Or(r.status, status)
	r.ResponseWriter.WriteHeader(status)
}

func (r *recorder) Write(p []byte) (int, error) {
	r.status = cmp.Or(r.status, http.StatusOK)
	return r.ResponseWriter.Write(p)
}

func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
