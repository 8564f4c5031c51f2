package gate

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tiltyard/tiltyard/internal/store"
)

// Entry gathers the one log line of a request, or of an operation on a websocket. Any goroutine of the
// request may add to it. What is added after End is dropped.
type Entry struct {
	id         string
	start      time.Time
	statements atomic.Int64

	mu    sync.Mutex
	notes []slog.Attr
}

type entryKey struct{}

// Begin returns a context that notes go to a new Entry from.
func Begin(ctx context.Context, requestID string) (context.Context, *Entry) {
	e := &Entry{id: requestID, start: time.Now()}
	return store.Counting(context.WithValue(ctx, entryKey{}, e), &e.statements), e
}

// RequestID returns the id that the log knows the context's request by.
func RequestID(ctx context.Context) string {
	if e, ok := ctx.Value(entryKey{}).(*Entry); ok {
		return e.id
	}
	return ""
}

// Note adds to the line of the context's request.
func Note(ctx context.Context, attrs ...slog.Attr) {
	if e, ok := ctx.Value(entryKey{}).(*Entry); ok {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.notes = append(e.notes, attrs...)
	}
}

// End writes the line, and returns how long the request took.
func (e *Entry) End(ctx context.Context, level slog.Level, message string, attrs ...slog.Attr) time.Duration {
	took := time.Since(e.start)
	e.mu.Lock()
	defer e.mu.Unlock()
	attrs = append(append(attrs, e.notes...), slog.Int64("statements", e.statements.Load()), slog.Float64("ms", float64(took.Microseconds())/1000))
	slog.LogAttrs(ctx, level, message, attrs...)
	return took
}
