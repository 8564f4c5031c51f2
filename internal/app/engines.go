package app

import (
	"context"
	"log/slog"
	"time"

	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/serving/engine"
	"github.com/tiltyard/tiltyard/internal/serving/local"
)

// EngineSettings size the engines.
type EngineSettings struct {
	Engine          local.Program `enum:"auto,built-in,llama-server" default:"auto" help:"The engine program: built-in, llama-server, or auto for llama-server where it can use a GPU."`
	EngineContext   int           `default:"8192" help:"Tokens in each engine's cache, which its conversations share. No submission can take more."`
	EngineSequences int           `default:"32" help:"Candidates that an engine works on at once."`
	Threads         int           `help:"Threads of all engines together. By default one for each processor."`
	MaxEngines      int           `help:"The most engines loaded at once. By default as many as fit."`
	MemoryLimit     Bytes         `placeholder:"SIZE" help:"The most that engines may hold of each GPU, or of the RAM."`
	MemoryReserve   Bytes         `placeholder:"SIZE" help:"What is kept free of each. By default a twentieth, within 256MiB and 2GiB."`
	ReplyTimeout    time.Duration `default:"3m" help:"The longest time for one reply, waking its engines included."`
}

func (s EngineSettings) check(p *problems) {
	atLeast(p, "engine-context", s.EngineContext, 128)
	atLeast(p, "engine-sequences", s.EngineSequences, 1)
	atLeast(p, "threads", s.Threads, 0)
	atLeast(p, "max-engines", s.MaxEngines, 0)
	atLeast(p, "reply-timeout", s.ReplyTimeout, time.Millisecond)
}

func (s EngineSettings) local(ctx context.Context, store blob.Store) (*local.Runtime, error) {
	runtime, notices, err := local.New(ctx, local.Config{
		Store: store, Program: s.Engine, Threads: s.Threads, MaxEngines: s.MaxEngines,
		MemoryLimit: int64(s.MemoryLimit), MemoryReserve: int64(s.MemoryReserve), Logger: slog.Default(),
	})
	if warning := engine.VectorWarning(); err == nil && warning != "" && runtime.Program() == local.BuiltIn {
		notices = append(notices, warning)
	}
	for _, notice := range notices {
		slog.WarnContext(ctx, notice)
	}
	return runtime, err
}
