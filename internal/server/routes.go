package server

import (
	"net/http"

	"github.com/tiltyard/tiltyard/internal/server/battlefiles"
	"github.com/tiltyard/tiltyard/internal/server/console"
	"github.com/tiltyard/tiltyard/internal/server/gate"
	"github.com/tiltyard/tiltyard/internal/server/openai"
	"github.com/tiltyard/tiltyard/internal/server/weightfiles"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// routes has every route but the console's files, by its pattern.
func (s *Server) routes() map[string]http.Handler {
	v1 := openai.API{DB: s.services.DB, Chat: s.services.Chat, Feedback: s.services.Feedback, Gate: s.gate}
	files := battlefiles.API{Logs: s.services.Logs, Comparisons: s.services.Comparisons, Pairs: s.services.Pairs}
	return map[string]http.Handler{
		"/graphql": s.graphQL,

		"GET /v1/models":            s.admitted(v1.Models, openai.Refuse),
		"GET /v1/models/{model}":    s.admitted(v1.Model, openai.Refuse),
		"POST /v1/chat/completions": s.admitted(v1.Completions, openai.Refuse),
		"/v1/":                      s.admitted(openai.Unknown, openai.Refuse),

		"POST /v1/chat/completions/{id}/feedback": s.admitted(v1.GiveFeedback, openai.Refuse),

		"POST /battles/import":         s.upload(files.Import),
		"POST /rewards/pairs":          s.upload(s.uploadPairs),
		"GET /battles/export":          s.api(files.Export),
		"GET /comparisons/{id}/export": s.api(files.ExportComparison),

		"PUT /uploads/{id}/parts/{sha256}": s.upload(s.receivePart),

		"GET /submissions/{slug}/weights": s.api(weightfiles.API{Submissions: s.services.Submissions}.Download),

		"GET /metrics": s.api(s.serveMetrics),
		"GET /healthz": http.HandlerFunc(healthy),
		"GET /readyz":  http.HandlerFunc(s.ready),
	}
}

func (s *Server) handler() http.Handler {
	mux, routes := http.NewServeMux(), s.routes()
	for pattern, route := range routes {
		mux.Handle(pattern, private(route))
		s.metrics.Route(pattern)
	}
	console.Mount(mux)
	s.metrics.Route(otherRoute)
	all := s.origins.handler(mux)
	if s.config.ProbesOnly {
		all = probesOnly(mux)
	}
	return s.observed(all, func(pattern string) bool { return routes[pattern] != nil })
}

// private keeps an answer out of caches, and keeps a browser from taking it for a page.
func private(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		next.ServeHTTP(w, r)
	})
}

// A route finds its viewer in the request's context. An error after its first byte breaks the connection.
type route = func(http.ResponseWriter, *http.Request) error

// api is for a route whose errors have the shape of GraphQL's.
func (s *Server) api(serve route) http.Handler { return s.admitted(serve, gate.Refuse) }

// upload is api for a body that may take any time, as long as it keeps coming.
func (s *Server) upload(serve route) http.Handler {
	return s.api(func(w http.ResponseWriter, r *http.Request) error {
		r.Body = &readDeadlineBody{ReadCloser: r.Body, control: http.NewResponseController(w), gate: s.gate}
		return serve(w, r)
	})
}

func (s *Server) admitted(serve route, refuse func(http.ResponseWriter, *http.Request, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, err := s.gate.Admit(r.Context(), r.Header.Get("Authorization"))
		answer := &recorder{ResponseWriter: w}
		r = r.WithContext(ctx)
		if err == nil {
			err = serve(answer, r)
		}
		if err != nil && answer.status != 0 {
			_ = gate.Public(ctx, err) // It logs an internal error.
			panic(http.ErrAbortHandler)
		}
		if err != nil {
			w.Header().Del("Content-Disposition")
			refuse(w, r, err)
		}
	})
}

func (s *Server) serveMetrics(w http.ResponseWriter, r *http.Request) error {
	if err := viewer.Require(r.Context()); err != nil {
		return err
	}
	s.metrics.Handler().ServeHTTP(w, r)
	return nil
}
