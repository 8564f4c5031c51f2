package server

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/extension"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/tiltyard/tiltyard/resolvers"
)

// keepAlive is shorter than the idle timeouts of the usual proxies.
const keepAlive = 15 * time.Second

func (s *Server) graphQL() http.Handler {
	h := handler.New(resolvers.NewSchema(s.services))
	h.AddTransport(transport.Websocket{
		InitFunc: s.openWebsocket, InitTimeout: 10 * time.Second, PayloadReadLimit: &s.config.MaxBodyBytes,
		KeepAlivePingInterval: keepAlive, PongOnlyInterval: keepAlive,
	})
	// POST would also take the requests that are meant for SSE.
	h.AddTransport(transport.SSE{KeepAlivePingInterval: keepAlive})
	h.AddTransport(transport.Options{})
	h.AddTransport(transport.GET{})
	h.AddTransport(transport.POST{})

	h.SetQueryCache(lru.New[*ast.QueryDocument](1000))
	h.Use(extension.Introspection{})
	h.AroundOperations(s.boundSubscription)
	h.AroundFields(markInternal)
	h.SetErrorPresenter(present)
	h.SetRecoverFunc(recovered)
	return h
}

func (s *Server) openWebsocket(ctx context.Context, payload transport.InitPayload) (context.Context, *transport.InitPayload, error) {
	ctx, err := s.withViewer(ctx, payload.Authorization())
	if err != nil {
		return nil, nil, errors.New(present(ctx, err).Message)
	}
	return s.whileWelcome(ctx), nil, nil
}

func (s *Server) boundSubscription(ctx context.Context, next graphql.OperationHandler) graphql.ResponseHandler {
	if graphql.GetOperationContext(ctx).Operation.Operation == ast.Subscription {
		ctx = s.whileWelcome(ctx)
	}
	return next(ctx)
}

// whileWelcome returns a context for a stream. It ends when the key is revoked or the server stops.
func (s *Server) whileWelcome(ctx context.Context) context.Context {
	ctx, cancel := s.services.Auth.WhileValid(ctx)
	stop := context.AfterFunc(s.draining, func() { cancel(nil) })
	context.AfterFunc(ctx, func() { stop() })
	return ctx
}
