package server

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/internal/limit"
	"github.com/tiltyard/tiltyard/internal/server/gate"
)

const (
	// mostSurplus is how many connections past a limit are being told so. Any further one is closed unanswered.
	mostSurplus = 128
	// surplusLife is how long such a connection lasts, whatever its client does.
	surplusLife = 2 * time.Second
)

// boundedListener holds connections to their limits. One that is past a limit is let in for a moment,
// since a client that is cut off before it has sent its request never reads why. Accept never waits for a
// place, and each connection gives its place back once, however often it is closed.
type boundedListener struct {
	net.Listener
	connections *limit.Connections
	surplus     chan struct{}
}

func bounded(listener net.Listener, connections *limit.Connections) net.Listener {
	return boundedListener{listener, connections, make(chan struct{}, mostSurplus)}
}

func (l boundedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		release, refusal := l.connections.Open(limit.Peer(conn.RemoteAddr().String()))
		if refusal == nil {
			return &countedConn{Conn: conn, release: release}, nil
		}
		select {
		case l.surplus <- struct{}{}:
			counted := &countedConn{Conn: conn, release: sync.OnceFunc(func() { <-l.surplus }), refusal: refusal}
			time.AfterFunc(surplusLife, func() { _ = counted.Close() }) // It may be closed already.
			return counted, nil
		default:
			_ = conn.Close() // Nothing was sent on it.
		}
	}
}

type countedConn struct {
	net.Conn
	release func()
	// refusal is set for a connection that is past a limit.
	refusal error
}

func (c *countedConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}

func (c *countedConn) CloseWrite() error { return closeWrite(c.Conn) }

// connectionContext has the gate refuse the requests of a surplus connection. The probes do not pass
// the gate, so a server that is full is not taken for dead.
func connectionContext(ctx context.Context, conn net.Conn) context.Context {
	if counted, ok := conn.(*countedConn); ok && counted.refusal != nil {
		return gate.Bar(ctx, counted.refusal)
	}
	return ctx
}

// closingSurplus keeps a client from using a surplus connection again.
func closingSurplus(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if gate.Barred(r.Context()) != nil {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}
