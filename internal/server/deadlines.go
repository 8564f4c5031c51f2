package server

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/internal/server/gate"
)

// writePiece is how much a client must accept within the write timeout.
const writePiece = 64 << 10

// writeDeadlineListener gives up on clients that stop reading. net/http's WriteTimeout would bound a whole
// stream instead, and does not reach a websocket.
type writeDeadlineListener struct {
	net.Listener
	timeout time.Duration
}

func (l writeDeadlineListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return writeDeadlineConn{conn, l.timeout}, nil
}

type writeDeadlineConn struct {
	net.Conn
	timeout time.Duration
}

func (c writeDeadlineConn) Write(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, writePiece) {
		if err := c.SetWriteDeadline(time.Now().Add(c.timeout)); err != nil {
			return written, err
		}
		n, err := c.Conn.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (c writeDeadlineConn) CloseWrite() error { return closeWrite(c.Conn) }

// closeWrite lets net/http deliver a refusal to a client that is still sending.
func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

// readDeadlineBody turns the deadline for a whole request into one for each read.
type readDeadlineBody struct {
	io.ReadCloser
	control *http.ResponseController
	gate    *gate.Gate
	// err is kept, since a deadline that is set after the end would cancel the request.
	err error
}

func (b *readDeadlineBody) Read(p []byte) (n int, err error) {
	if b.err != nil {
		return 0, b.err
	}
	if err := b.control.SetReadDeadline(time.Now().Add(b.gate.ReadTimeout)); err != nil {
		return 0, fmt.Errorf("extend the read deadline: %w", err)
	}
	n, b.err = b.ReadCloser.Read(p)
	if errors.Is(b.err, os.ErrDeadlineExceeded) {
		b.err = gate.WithStatus(b.gate.TooSlow(), http.StatusRequestTimeout)
	}
	return n, b.err
}
