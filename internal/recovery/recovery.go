// Package recovery keeps a panic in one goroutine from ending the server.
package recovery

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"
)

// restartPause keeps a loop that panics at once from filling the log.
const restartPause = time.Second

// Call returns fn's error, or its panic as an internal error that holds the stack. It is for a
// goroutine whose result somebody waits for.
func Call(fn func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	return fn()
}

// Wrap is Call in the form that an errgroup takes.
func Wrap(fn func() error) func() error {
	return func() error { return Call(fn) }
}

// Run calls fn, logs its panic under the task's name, and reports whether it returned normally. It
// is for a goroutine whose result nobody waits for.
func Run(ctx context.Context, task string, fn func()) (returned bool) {
	err := Call(func() error {
		fn()
		return nil
	})
	if err != nil {
		slog.ErrorContext(ctx, "a background task panicked", "task", task, "error", err)
	}
	return err == nil
}

// Loop is Run for a task that the server cannot do without: after a panic it is started again, until
// it returns or the context ends. The task must release its locks with defer.
func Loop(ctx context.Context, task string, fn func()) {
	for !Run(ctx, task, fn) {
		select {
		case <-time.After(restartPause):
		case <-ctx.Done():
			return
		}
	}
}
