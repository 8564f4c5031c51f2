package store

import (
	"context"
	"log/slog"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/recovery"
)

// Watch streams what poll returns, at once and again after each signal on the topic, until the
// context ends or poll fails for good. It retries after a transient fault. A slow receiver delays the
// next poll and nothing else. A row that is gone, or that the viewer may no longer see, ends the stream quietly.
func Watch[T any](ctx context.Context, db *DB, topic string, poll func(context.Context) ([]T, error)) <-chan T {
	signal, stop := db.Listen(topic)
	out := make(chan T)
	go recovery.Run(ctx, "watch "+topic, func() {
		defer close(out)
		defer stop()
		for {
			items, err := poll(ctx)
			var retry <-chan time.Time
			if f := fault.As(err); f != nil && f.Passing {
				retry = time.After(time.Second)
			} else if err != nil {
				if ctx.Err() == nil && !ent.IsNotFound(err) {
					slog.ErrorContext(ctx, "a subscription ended early", "topic", topic, "error", err)
				}
				return
			}
			for _, item := range items {
				select {
				case out <- item:
				case <-ctx.Done():
					return
				}
			}
			select {
			case <-signal:
			case <-retry:
			case <-ctx.Done():
				return
			}
		}
	})
	return out
}
