// Package logging gives log lines the ids of their request, and keeps secrets, addresses and SQL out of them.
package logging

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/tiltyard/tiltyard/internal/fault"
)

type attrsKey struct{}

// With returns a context whose every log line has the attributes.
func With(ctx context.Context, attrs ...slog.Attr) context.Context {
	before, _ := ctx.Value(attrsKey{}).([]slog.Attr)
	return context.WithValue(ctx, attrsKey{}, slices.Concat(before, attrs))
}

// Failure logs the error of a loop that will try again: a transient one as a warning, and none once the context has ended.
func Failure(ctx context.Context, message string, err error, attrs ...any) {
	if err == nil || ctx.Err() != nil {
		return
	}
	level := slog.LevelError
	if f := fault.As(err); f != nil && f.Passing {
		level = slog.LevelWarn
	}
	slog.Log(ctx, level, message, append(attrs, "error", err)...)
}

// Handler adds the attributes of a line's context, and scrubs its texts.
func Handler(next slog.Handler) slog.Handler { return handler{next} }

type handler struct{ slog.Handler }

func (h handler) Handle(ctx context.Context, r slog.Record) error {
	line := slog.NewRecord(r.Time, r.Level, scrub(r.Message), r.PC)
	attrs, _ := ctx.Value(attrsKey{}).([]slog.Attr)
	line.AddAttrs(attrs...)
	r.Attrs(func(a slog.Attr) bool {
		line.AddAttrs(scrubbed(a))
		return true
	})
	return h.Handler.Handle(ctx, line)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(allScrubbed(attrs))}
}

func (h handler) WithGroup(name string) slog.Handler { return handler{h.Handler.WithGroup(name)} }

func allScrubbed(attrs []slog.Attr) []slog.Attr {
	clean := make([]slog.Attr, len(attrs))
	for i, a := range attrs {
		clean[i] = scrubbed(a)
	}
	return clean
}

func scrubbed(a slog.Attr) slog.Attr {
	switch value := a.Value.Resolve(); value.Kind() {
	case slog.KindString:
		return slog.String(a.Key, scrub(value.String()))
	case slog.KindAny:
		return slog.String(a.Key, scrub(fmt.Sprint(value.Any())))
	case slog.KindGroup:
		return slog.GroupAttrs(a.Key, allScrubbed(value.Group())...)
	}
	return a
}
