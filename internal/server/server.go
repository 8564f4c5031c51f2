// Package server is the HTTP side: routes, transports, keys and limits.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/tiltyard/tiltyard/internal/limit"
	"github.com/tiltyard/tiltyard/internal/server/gate"
	"github.com/tiltyard/tiltyard/internal/server/gql"
	"github.com/tiltyard/tiltyard/internal/server/metrics"
	"github.com/tiltyard/tiltyard/resolvers"
)

// Config holds the limits of the HTTP server.
type Config struct {
	// Origins are the other sites whose pages may call, as ParseOrigins returns them.
	Origins []string
	Proxies limit.Proxies
	Shape   limit.Shape
	// MaxBodyBytes caps a request's body and a websocket message, and BodyMemory all large ones together.
	MaxBodyBytes, BodyMemory int
	// MaxConnections bounds the open connections, and ConnectionsPerAddress, unless zero, those of one address.
	MaxConnections, ConnectionsPerAddress int
	// ReadTimeout is how long a request may take to arrive, and how long an upload may pause.
	ReadTimeout time.Duration
	// WriteTimeout is how long a client may take to accept the next piece of an answer.
	WriteTimeout time.Duration
	// DrainTimeout is how long requests in flight may take to finish when the server stops.
	DrainTimeout time.Duration
	// BoardInterval is the least pause between two pages of the leaderboard.
	BoardInterval time.Duration
	// ProbesOnly is for a worker, which serves no users.
	ProbesOnly bool
	// QueueStarted is closed once the job queue has started. It is nil for a process that has none.
	QueueStarted <-chan struct{}
}

const maxHeaderBytes = 64 << 10

// Server answers HTTP.
type Server struct {
	services resolvers.Services
	metrics  *metrics.Metrics
	config   Config
	origins  origins
	gate     *gate.Gate
	graphQL  *gql.Handler
	// draining ends when the server begins to stop.
	draining context.Context
	drain    context.CancelFunc
}

// New returns a Server.
func New(services resolvers.Services, metrics *metrics.Metrics, config Config) *Server {
	s := &Server{services: services, metrics: metrics, config: config, origins: newOrigins(config.Origins)}
	s.draining, s.drain = context.WithCancel(context.Background())
	s.gate = &gate.Gate{
		Tokens: services.Tokens, Limiter: limit.New(services.Rates), Shape: config.Shape, ReadTimeout: config.ReadTimeout,
		ClosedBoard: services.About.BoardIsClosed,
		Bodies:      &limit.Bodies{Largest: config.MaxBodyBytes, Memory: config.BodyMemory},
	}
	s.graphQL = gql.New(gql.Config{
		Schema: resolvers.NewSchema(services), Gate: s.gate, Auth: services.Auth, Metrics: metrics,
		AllowsOrigin: s.origins.allows, Draining: s.draining, BoardInterval: config.BoardInterval,
	})
	return s
}

// Serve answers until the context ends. It then ends the subscriptions and lets other requests finish.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		// net/http lifts the read deadline once a body has arrived, so it does not bound a stream.
		Handler: closingSurplus(s.handler()), ReadTimeout: s.config.ReadTimeout, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: maxHeaderBytes,
		ConnContext: connectionContext, ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	connections := &limit.Connections{Most: s.config.MaxConnections, PerAddress: s.config.ConnectionsPerAddress, Proxies: s.config.Proxies}
	failed := make(chan error, 1)
	go func() { // Each request recovers from its own panic.
		failed <- server.Serve(bounded(writeDeadlineListener{listener, s.config.WriteTimeout}, connections))
	}()
	select {
	case err := <-failed:
		return fmt.Errorf("serve HTTP: %w", err)
	case <-ctx.Done():
	}

	slog.Info("the server is stopping")
	s.drain()
	deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.config.DrainTimeout)
	defer cancel()
	err := s.awaitRequests(deadline, server)
	if errors.Is(err, context.DeadlineExceeded) {
		slog.Warn("requests were still under way when the time to drain ran out")
		err = server.Close()
	}
	if err != nil {
		return fmt.Errorf("stop serving HTTP: %w", err)
	}
	return nil
}

func (s *Server) awaitRequests(ctx context.Context, server *http.Server) error {
	if err := server.Shutdown(ctx); err != nil {
		return err
	}
	// Shutdown does not count websockets, and after it no new one can open.
	return s.graphQL.Wait(ctx)
}
