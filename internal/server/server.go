// Package server is the HTTP side: routes, transports, keys and limits.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/tiltyard/tiltyard/internal/server/console"
	"github.com/tiltyard/tiltyard/resolvers"
)

// Config holds the limits of the HTTP server.
type Config struct {
	// MaxBodyBytes caps a request's body and a websocket message.
	MaxBodyBytes int64
	// DrainTimeout is how long requests in flight may take to finish when the server stops.
	DrainTimeout time.Duration
	// ProbesOnly is for a worker, which serves no users.
	ProbesOnly bool
}

// Server answers HTTP.
type Server struct {
	services resolvers.Services
	config   Config
	// draining ends when the server begins to stop.
	draining context.Context
	drain    context.CancelFunc
}

// New returns a Server.
func New(services resolvers.Services, config Config) *Server {
	s := &Server{services: services, config: config}
	s.draining, s.drain = context.WithCancel(context.Background())
	return s
}

// Handler returns all routes.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/graphql", s.authenticated(http.MaxBytesHandler(s.graphQL(), s.config.MaxBodyBytes)))
	console.Mount(mux)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "ok", http.StatusOK) })
	mux.HandleFunc("GET /readyz", s.ready)
	if s.config.ProbesOnly {
		return probesOnly(mux)
	}
	return mux
}

func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	switch {
	case s.draining.Err() != nil:
		http.Error(w, "stopping", http.StatusServiceUnavailable)
	case s.services.DB.Ping(r.Context()) != nil:
		http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
	default:
		http.Error(w, "ok", http.StatusOK)
	}
}

// Serve answers until the context ends. It then ends the subscriptions and lets other requests finish.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: s.Handler(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	s.drain()
	deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.config.DrainTimeout)
	defer cancel()
	if err := server.Shutdown(deadline); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	slog.Warn("requests were still under way when the time to drain ran out")
	return server.Close()
}
