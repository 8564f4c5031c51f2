package gql

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/recovery"
	"github.com/tiltyard/tiltyard/internal/server/gate"
	"github.com/tiltyard/tiltyard/internal/server/sse"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

const maxIDBytes = 256

// A socket is one websocket.
//
// One goroutine reads it, and each operation has one that writes, so an operation's messages stay in
// order and those of different operations interleave whole. Closing the socket from any goroutine cancels
// every operation. mu guards byID and busy, and is never held during a write.
type socket struct {
	*Handler
	conn     *websocket.Conn
	protocol protocol
	// header is the Authorization of the handshake, for clients that can set one.
	header string
	// cancel ends every operation.
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu   sync.Mutex
	byID map[string]*context.CancelFunc
	// busy counts the operations that a stopping server waits for.
	busy int
}

func (h *Handler) serveSocket(w http.ResponseWriter, r *http.Request) error {
	if !h.AllowsOrigin(r) {
		return fault.New(fault.Forbidden, "Pages of this origin may not open a websocket here.").WithHint("Ask the operator to add it to --cors-origins.")
	}
	// The server stops counting the request once it is upgraded.
	h.sockets.Add(1)
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{
		Subprotocols: []string{currentProtocol, legacyProtocol}, InsecureSkipVerify: true, // The origin has been checked.
	})
	if err != nil {
		h.sockets.Done()
		return nil //nolint:nilerr // Accept has answered.
	}
	conn.SetReadLimit(-1) // The gate has the limit, and names it.
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	s := &socket{
		Handler: h, conn: conn, protocol: protocols[conn.Subprotocol()], header: r.Header.Get("Authorization"),
		cancel: cancel, byID: map[string]*context.CancelFunc{},
	}
	// A goroutine of its own lets go of the request and of the handler's stack.
	go recovery.Run(ctx, "serve a websocket", func() {
		defer h.sockets.Done()
		defer h.streams.open()()
		defer h.Metrics.Websocket()()
		s.serve(ctx)
		s.abandon()
		s.running.Wait()
	})
	return nil
}

func (s *socket) serve(ctx context.Context) {
	defer func() {
		if p := recover(); p != nil {
			s.refuse(ctx, recovered(ctx, p))
		}
	}()
	if s.protocol == (protocol{}) {
		s.close(closeUnknownProtocol, "Ask for the subprotocol "+currentProtocol+".")
		return
	}
	defer context.AfterFunc(s.Draining, func() { s.addBusy(0) })()
	ctx, ok := s.awaitInit(ctx)
	if !ok {
		return
	}
	release, err := s.Gate.Limiter.Websocket(ctx)
	if err != nil {
		s.refuse(ctx, err)
		return
	}
	defer release()

	ctx, cancel := s.Auth.WhileValid(ctx)
	defer cancel(nil)
	context.AfterFunc(ctx, func() {
		if f := fault.As(context.Cause(ctx)); f != nil {
			s.refuse(ctx, f)
		}
	})
	if s.send(message{Type: "connection_ack"}) != nil {
		return
	}
	s.keepAlive(ctx)
	for s.receive(ctx) {
	}
}

// awaitInit waits for connection_init, and returns a context with its viewer.
func (s *socket) awaitInit(ctx context.Context) (context.Context, bool) {
	late := time.AfterFunc(s.Gate.ReadTimeout, func() { s.close(closeInitTimeout, "connection_init did not come in time (--read-timeout).") })
	defer late.Stop()
	for {
		m, release, ok := s.read(ctx)
		release()
		switch {
		case !ok:
			return ctx, false
		case m.Type == "ping":
			_ = s.send(message{Type: "pong"}) // The next read fails too.
		case m.Type == "pong":
		case m.Type != "connection_init":
			s.close(closeNotInitialised, "The first message must be connection_init.")
			return ctx, false
		default:
			ctx, err := s.authenticate(ctx, m)
			if err != nil {
				s.refuse(ctx, err)
			}
			return ctx, err == nil
		}
	}
}

func (s *socket) authenticate(ctx context.Context, init message) (context.Context, error) {
	var payload initPayload
	if err := s.decode(init, &payload); err != nil {
		return ctx, err
	}
	return s.Gate.Admit(ctx, cmp.Or(payload.Authorization, payload.Headers.Authorization, s.header))
}

func (s *socket) decode(m message, into any) error {
	if m.Payload == nil {
		return nil
	}
	return s.Gate.Decode(m.Payload, into)
}

// read returns the next message, unless the socket is over. The caller must call release.
func (s *socket) read(ctx context.Context) (m message, release func(), ok bool) {
	// A context that ends would cut the connection without a close frame.
	_, reader, err := s.conn.Reader(context.Background())
	if err != nil {
		return m, func() {}, false
	}
	late := time.AfterFunc(s.Gate.ReadTimeout, s.abandon)
	data, release, err := s.Gate.Bodies.Read(ctx, reader)
	late.Stop()
	if err == nil {
		err = s.Gate.Decode(data, &m)
	}
	if fault.As(err) != nil {
		s.refuse(ctx, err)
	}
	return m, release, err == nil
}

// receive acts on one message, and reports whether another may follow.
func (s *socket) receive(ctx context.Context) bool {
	m, release, ok := s.read(ctx)
	if ok && m.Type == s.protocol.subscribe {
		return s.start(ctx, m, release)
	}
	release()
	switch {
	case !ok:
	case m.Type == s.protocol.stop:
		s.stop(m.ID, nil)
		return true
	case m.Type == "ping":
		return s.send(message{Type: "pong", Payload: m.Payload}) == nil
	case m.Type == "pong":
		return true
	case m.Type == "connection_terminate":
		s.close(websocket.StatusNormalClosure, "")
	case m.Type == "connection_init":
		s.close(closeInitialisedAlready, "connection_init may come only once.")
	default:
		s.close(closeBadRequest, "The message has an unknown type.")
	}
	return false
}

func (s *socket) start(ctx context.Context, m message, release func()) bool {
	s.mu.Lock()
	taken := s.byID[m.ID] != nil
	s.mu.Unlock()
	switch {
	case m.ID == "" || len(m.ID) > maxIDBytes:
		release()
		s.close(closeBadRequest, "An operation needs an id of 1 to 256 bytes.")
		return false
	case taken:
		release()
		s.close(closeDuplicateID, "Subscriber for "+m.ID+" already exists")
		return false
	}
	// A refusal is sent from here, so that a client that does not read cannot pile up goroutines.
	if err := s.Gate.Limiter.Requests(ctx, 1); err != nil {
		release()
		return s.send(failure(ctx, m.ID, err)) == nil
	}

	ctx, cancel := context.WithCancel(ctx)
	s.mu.Lock()
	s.byID[m.ID] = &cancel
	s.mu.Unlock()
	s.addBusy(+1)
	s.running.Go(func() {
		defer release()
		if !recovery.Run(ctx, "answer on a websocket", func() { s.answer(ctx, m, &cancel) }) {
			s.abandon()
		}
	})
	return true
}

// answer runs an operation, and tells the client of its end.
func (s *socket) answer(ctx context.Context, m message, cancel *context.CancelFunc) {
	idle := sync.OnceFunc(func() { s.addBusy(-1) })
	defer idle()
	ctx, entry := gate.Begin(ctx, gate.RequestID(ctx))
	last := s.operate(ctx, m, idle)
	// A client takes "complete" for the true end, so one that was cut off gets none.
	wanted := ctx.Err() == nil
	s.stop(m.ID, cancel)
	if wanted {
		_ = s.send(last) // The socket is closed if it fails.
	}
	entry.End(ctx, slog.LevelInfo, "operation", slog.String("caller", viewer.From(ctx).UID))
}

// operate runs an operation and returns its last message. It calls idle if it may go on for ever.
func (s *socket) operate(ctx context.Context, m message, idle func()) message {
	var req request
	if err := s.decode(m, &req); err != nil {
		return failure(ctx, m.ID, err)
	}
	op, err := s.prepare(ctx, req)
	if err != nil {
		return failure(ctx, m.ID, err)
	}
	if op.endless() {
		idle()
	} else if s.Draining.Err() != nil {
		return failure(ctx, m.ID, fault.New(fault.Unavailable, "The server is stopping.").Retry(time.Second))
	}
	release, err := s.admit(ctx, op)
	if err != nil {
		return failure(ctx, m.ID, err)
	}
	defer release()
	id := m.ID
	_ = s.run(ctx, op, func(result []byte) error {
		return s.send(message{Type: s.protocol.next, ID: id, Payload: result})
	})
	return message{Type: "complete", ID: id}
}

func failure(ctx context.Context, id string, err error) message {
	payload, _ := json.Marshal(shown(ctx, err)) // The errors hold strings and numbers.
	return message{Type: "error", ID: id, Payload: payload}
}

// stop ends the operation with an id. With only, it spares a newer one that has taken the id since.
func (s *socket) stop(id string, only *context.CancelFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.byID[id]; cancel != nil && (only == nil || only == cancel) {
		(*cancel)()
		delete(s.byID, id)
	}
}

// addBusy closes the socket when the server is stopping and has nothing more to wait for.
func (s *socket) addBusy(n int) {
	s.mu.Lock()
	s.busy += n
	done := s.busy == 0 && s.Draining.Err() != nil
	s.mu.Unlock()
	if done {
		s.close(websocket.StatusServiceRestart, "The server is stopping.")
	}
}

func (s *socket) keepAlive(ctx context.Context) {
	var mu sync.Mutex
	var timer *time.Timer
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(sse.KeepAlive, func() {
		mu.Lock()
		defer mu.Unlock()
		if ctx.Err() == nil && s.send(message{Type: s.protocol.keepAlive}) == nil {
			timer.Reset(sse.KeepAlive)
		}
	})
	context.AfterFunc(ctx, func() { timer.Stop() })
}

// send needs no deadline: the connection has one for each write.
func (s *socket) send(m message) error {
	err := s.conn.Write(context.Background(), websocket.MessageText, m.json())
	if err != nil {
		s.abandon()
	}
	return err
}

func (s *socket) refuse(ctx context.Context, err error) {
	f := gate.Public(ctx, err)
	s.close(closeCode(f), f.Error())
}

func (s *socket) close(code websocket.StatusCode, reason string) {
	s.cancel()
	_ = s.conn.Close(code, closeReason(reason)) // It is closed either way.
}

func (s *socket) abandon() {
	s.cancel()
	_ = s.conn.CloseNow() // It may be closed already.
}
