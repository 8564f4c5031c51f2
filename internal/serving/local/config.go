package local

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"time"

	"github.com/tiltyard/tiltyard/gpu"
	"github.com/tiltyard/tiltyard/internal/blob"
)

// Program is an engine program, or the choice of one.
type Program string

// The programs.
const (
	// Auto takes llama-server where it can use a card, and else the built-in engine.
	Auto Program = "auto"
	// BuiltIn is `tiltyard engine`, on the CPU.
	BuiltIn Program = "built-in"
	// LlamaServer is llama.cpp's server from the PATH, on the CPU if there is no card that it can use.
	LlamaServer Program = "llama-server"
)

// Config describes a Runtime. Only Store is required.
type Config struct {
	Store blob.Store
	// Command starts the built-in engine once flags are added. The default is this binary and "engine".
	Command []string
	// Program is Auto by default.
	Program Program
	// MemoryLimit caps the bytes that engines hold on each device. Zero leaves the device's own size.
	MemoryLimit int64
	// MemoryReserve is kept free on each device. The default is a twentieth, within 256 MiB and 2 GiB.
	// Too little lets an engine fail for want of memory; too much leaves memory unused.
	MemoryReserve int64
	// MaxEngines caps the loaded engines. Zero leaves only the limit of memory. Below 2, or 3 with a
	// reward model, every battle has to load a model.
	MaxEngines int
	// Threads is the budget of all engines together, by default the processors that Go may use.
	// More than there are processors makes every reply several times slower, since the workers spin.
	Threads int
	// MaxTokenizers caps the tokenizer engines that run at once, 2 by default.
	MaxTokenizers int
	Timing        Timing
	// Probe finds the devices. The zero value looks at this machine.
	Probe gpu.Probe
	// Logger gets starts, stops and failures with their causes. The default drops them.
	Logger *slog.Logger
}

// Timing paces the supervision.
type Timing struct {
	// Start limits the loading of a model, 10 minutes by default.
	Start time.Duration
	// HealthInterval is the pause between health checks, 2 s by default.
	HealthInterval time.Duration
	// HealthTimeout limits one check, 5 s by default. Too short, and a busy machine loses sound engines.
	HealthTimeout time.Duration
	// Backoff is the wait before a failed engine starts again, 500 ms by default. It doubles up to 30 s
	// until the engine has stayed up for a minute.
	Backoff time.Duration
	// Drain is how long Undeploy lets requests in flight finish, 5 s by default.
	Drain time.Duration
}

func (c Config) withDefaults() (Config, error) {
	c.Program = cmp.Or(c.Program, Auto)
	c.Threads = cmp.Or(c.Threads, runtime.GOMAXPROCS(0))
	c.MaxTokenizers = cmp.Or(c.MaxTokenizers, 2)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	c.Timing = Timing{
		Start:          cmp.Or(c.Timing.Start, 10*time.Minute),
		HealthInterval: cmp.Or(c.Timing.HealthInterval, 2*time.Second),
		HealthTimeout:  cmp.Or(c.Timing.HealthTimeout, 5*time.Second),
		Backoff:        cmp.Or(c.Timing.Backoff, 500*time.Millisecond),
		Drain:          cmp.Or(c.Timing.Drain, 5*time.Second),
	}
	if len(c.Command) == 0 {
		self, err := os.Executable()
		if err != nil {
			return c, fmt.Errorf("find this program, which is also the engine: %w", err)
		}
		c.Command = []string{self, "engine"}
	}
	return c, c.check()
}

func (c Config) check() error {
	switch {
	case c.Store == nil:
		return errors.New("the local runtime needs an artifact store")
	case c.Program != Auto && c.Program != BuiltIn && c.Program != LlamaServer:
		return fmt.Errorf("the engine is %q, but must be %s, %s or %s", c.Program, Auto, BuiltIn, LlamaServer)
	case min(c.MemoryLimit, c.MemoryReserve, int64(c.MaxEngines), int64(c.Threads), int64(c.MaxTokenizers)) < 0:
		return errors.New("the limits on memory, engines, threads and tokenizers cannot be negative")
	}
	return nil
}
