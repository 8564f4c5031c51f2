// Package engine is the built-in inference engine: one GGUF file on the CPU, behind the part of
// llama-server's HTTP protocol that serving.Client speaks.
package engine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/serving/engine/kernel"
	"github.com/tiltyard/tiltyard/internal/serving/engine/llama"
	"github.com/tiltyard/tiltyard/internal/serving/engine/sample"
	"github.com/tiltyard/tiltyard/internal/serving/engine/schedule"
)

const (
	// batchTokens is the length of a step while prompts are read.
	batchTokens = 256
	// maxLanes leaves every running branch and every running prompt a sequence id.
	maxLanes   = llama.SequenceIDs / 2
	maxThreads = 512
	maxContext = 1 << 24
)

// Options says what an Engine serves and how large it is. The tags are those of `tiltyard engine`.
type Options struct {
	Model     string        `required:"" placeholder:"FILE" help:"The GGUF file to serve."`
	Context   int           `default:"4096" help:"Tokens in the cache that all sequences share."`
	Sequences int           `default:"16" help:"Candidates or classifier inputs to work on at once, 128 at most. More wait their turn."`
	Threads   int           `default:"0" help:"Threads to decode with. 0 takes one for each processor."`
	Queue     int           `default:"64" help:"Requests that may wait for their start. More are refused."`
	Pooling   model.Pooling `placeholder:"first|last|mean" help:"Serve a classifier, whose head reads the first or last token's state, or a backbone, whose states are averaged."`
	VocabOnly bool          `help:"Load no weights and serve only tokenization."`
	// StallTimeout is far above the slowest single operation, even with weights paged in from disk.
	StallTimeout time.Duration `default:"60s" help:"Report ill health once pending work has made no progress for this long."`
}

func (o Options) check() error {
	var errs []error
	if !slices.Contains([]model.Pooling{"", model.PoolFirst, model.PoolLast, model.PoolMean}, o.Pooling) {
		errs = append(errs, fmt.Errorf("--pooling must be first, last or mean, not %q", o.Pooling))
	}
	if o.Threads < 0 || o.Threads > maxThreads {
		errs = append(errs, fmt.Errorf("--threads must be from 0 to %d", maxThreads))
	}
	if o.Context < 1 || o.Context > maxContext {
		errs = append(errs, fmt.Errorf("--context must be from 1 to %d", maxContext))
	}
	if o.Sequences < 1 || o.Queue < 1 || o.StallTimeout <= 0 {
		errs = append(errs, errors.New("--sequences, --queue and --stall-timeout must be above 0"))
	}
	return errors.Join(errs...)
}

// Engine is a loaded model.
type Engine struct {
	options Options
	model   *llama.Model
	// tokenizing bounds the texts that are tokenized at once, and with them the memory they take.
	tokenizing chan struct{}

	// These are unset when only the vocabulary is loaded.
	context   *llama.Context
	scheduler *schedule.Scheduler
	// longest is the most tokens in one sequence.
	longest int
	// scratch belongs to the scheduler's goroutine.
	scratch sample.Scratch
}

// Load reads the model and allocates its cache.
func Load(options Options) (*Engine, error) {
	if options.VocabOnly {
		options.Context, options.Sequences = 1, 1
	}
	if err := options.check(); err != nil {
		return nil, err
	}
	loaded, err := llama.Load(options.Model, options.VocabOnly)
	if err != nil {
		return nil, err
	}
	e := &Engine{options: options, model: loaded, tokenizing: make(chan struct{}, 4)}
	if options.VocabOnly {
		return e, nil
	}
	if err := e.allocate(); err != nil {
		loaded.Close()
		return nil, err
	}
	return e, nil
}

func (e *Engine) allocate() (err error) {
	encoder := e.model.IsEncoder()
	if encoder != (e.options.Pooling == model.PoolFirst) {
		return errors.New("--pooling first is for encoders such as BERT, which need it, and for no other model")
	}
	e.longest = min(e.model.Positions(), e.options.Context)
	limits := schedule.Limits{
		Cells:       e.options.Context,
		Lanes:       min(e.options.Sequences, maxLanes),
		SequenceIDs: llama.SequenceIDs,
		BatchTokens: batchTokens,
		Queue:       e.options.Queue,
		Encoder:     encoder,
	}
	if encoder {
		limits.BatchTokens = max(batchTokens, e.longest)
	}
	threads := e.options.Threads
	if threads == 0 {
		threads = min(runtime.GOMAXPROCS(0), maxThreads)
	}
	e.context, err = e.model.NewContext(llama.ContextOptions{
		Cells: limits.Cells, BatchTokens: limits.BatchTokens, Threads: threads, States: e.options.Pooling != "",
	})
	if err != nil {
		return err
	}
	e.scheduler = schedule.New(e.context, limits)
	return nil
}

// Serve answers requests that carry the key until ctx ends. Then it breaks off those that are left
// and frees the model, so it can be called once.
func (e *Engine) Serve(ctx context.Context, listener net.Listener, key string) error {
	defer e.free()
	var scheduling sync.WaitGroup
	defer scheduling.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if e.scheduler != nil {
		scheduling.Go(func() { e.scheduler.Run(ctx) })
	}

	// Handlers call into the model, so it must outlive the last connection.
	var connections sync.WaitGroup
	defer connections.Wait()
	server := &http.Server{
		Handler:           e.routes(key),
		ReadHeaderTimeout: 30 * time.Second,
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				connections.Add(1)
			case http.StateClosed:
				connections.Done()
			}
		},
	}
	defer server.Close()
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (e *Engine) free() {
	if e.context != nil {
		e.context.Close()
	}
	e.model.Close()
}

// Kernel names the instructions that the engine's own kernels use on this processor.
func Kernel() string { return kernel.Fastest().Name }

// VectorWarning returns nothing when llama.cpp was built with vector instructions, and otherwise
// a sentence with the command that mends it.
func VectorWarning() string {
	if llama.Vectorized() {
		return ""
	}
	return "llama.cpp was built without vector instructions here, so experts, and weights other than Q8_0, Q4_K and Q6_K, are several times slower; " +
		"for those, rebuild with `make build`, or with " +
		"`CGO_CFLAGS='-O2 -march=native' CGO_CXXFLAGS='-O3 -march=native' go install github.com/tiltyard/tiltyard/cmd/tiltyard@latest`."
}
