// Package gql serves GraphQL over HTTP, server-sent events and websockets.
//
// gqlgen executes the operations. Its transports are not used: they quote and log a body that they
// cannot decode, close a websocket with the same code whatever the reason, and cannot let a
// mutation on one finish while the server stops.
package gql

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/server/gate"
	"github.com/tiltyard/tiltyard/internal/server/metrics"
)

// Config holds what a Handler works with.
type Config struct {
	Schema  graphql.ExecutableSchema
	Gate    *gate.Gate
	Auth    *auth.Service
	Metrics *metrics.Metrics
	// AllowsOrigin reports whether the page that a request comes from may open a websocket.
	AllowsOrigin func(*http.Request) bool
	// Draining ends when the server begins to stop.
	Draining context.Context
	// BoardInterval is the least pause between two pages of the leaderboard.
	BoardInterval time.Duration
}

// Handler answers /graphql.
type Handler struct {
	Config
	schema    *ast.Schema
	executor  *executor.Executor
	documents *documents
	sockets   sync.WaitGroup
	streams   streamCount
	shared    broadcasts[sharedTopic]
}

// New returns a Handler.
func New(config Config) *Handler {
	h := &Handler{Config: config, schema: config.Schema.Schema(), executor: executor.New(config.Schema), documents: newDocuments()}
	h.shared.fresh = config.BoardInterval
	h.executor.SetErrorPresenter(present)
	h.executor.SetRecoverFunc(recovered)
	return h
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	serve := h.serveRequest
	if strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		serve = h.serveSocket
	}
	if err := serve(w, r); err != nil {
		gate.Refuse(w, r, err)
	}
}

// Wait returns once every websocket has closed, or else when the context ends.
func (h *Handler) Wait(ctx context.Context) error {
	closed := make(chan struct{})
	go func() { // It cannot panic.
		h.sockets.Wait()
		close(closed)
	}()
	select {
	case <-closed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
