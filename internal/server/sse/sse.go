// Package sse writes server-sent events.
package sse

import (
	"io"
	"net/http"
	"sync"
	"time"
)

// KeepAlive is the longest silence on a stream. It is shorter than the idle timeouts of the usual proxies.
const KeepAlive = 15 * time.Second

// Stream is a response that has begun. It is safe for concurrent use: mu is held for each write, so events
// and the keep-alive comments of its timer never interleave, and nothing is written once Close has returned.
type Stream struct {
	mu sync.Mutex
	// w is nil after Close.
	w     http.ResponseWriter
	timer *time.Timer
}

// Open sends the headers. The handler must Close the stream before it returns.
func Open(w http.ResponseWriter) *Stream {
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	w.Header().Set("X-Accel-Buffering", "no") // Else nginx holds events back.
	s := &Stream{w: w}
	s.mu.Lock()
	s.timer = time.AfterFunc(KeepAlive, s.comment)
	s.mu.Unlock()
	s.comment()
	return s
}

// Send writes an event, whose name may be empty and whose data has no line break.
func (s *Stream) Send(event string, data []byte) error {
	if event != "" {
		event = "event: " + event + "\n"
	}
	return s.write(event + "data: " + string(data) + "\n\n")
}

// A failed write cancels the request's context, which is how the handler learns of it.
func (s *Stream) comment() { _ = s.write(":\n\n") }

func (s *Stream) write(text string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.w == nil {
		return io.ErrClosedPipe
	}
	s.timer.Reset(KeepAlive)
	if _, err := io.WriteString(s.w, text); err != nil {
		return err
	}
	return http.NewResponseController(s.w).Flush()
}

// Close ends the writing.
func (s *Stream) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.w = nil
	s.timer.Stop()
}
