// Package local runs engines as supervised child processes of the server.
//
// All state lies under one mutex. Every event (a request, a release, an engine that has loaded or
// died, a new reading of the devices) changes that state and then calls schedule, which alone
// decides who is served, what is started and what is unloaded.
package local

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/gpu"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/recovery"
	"github.com/tiltyard/tiltyard/internal/serving"
)

// undeployedFor is how long Acquire refuses an undeployed engine. A request that was under way at
// teardown would otherwise wake it, and nobody would stop it again.
const undeployedFor = 10 * time.Minute

// Runtime implements serving.Runtime.
//
// It is safe for concurrent use. Its mutex is never held while a process is started, asked or stopped,
// so a hung engine delays only its own requests. An engine that has been acquired is not unloaded to
// make room until it is released, and requests are served in order, except where overtaking delays nobody.
type Runtime struct {
	cfg        Config
	host       host
	launch     func(context.Context, serving.Spec, []gpu.Share) (child, error)
	tokenizers chan struct{}

	// ctx ends at Close, and running counts the goroutines that Close waits for.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu         sync.Mutex
	engines    map[string]*engine
	instances  []*instance
	queue      []*waiter
	undeployed map[string]time.Time
	reading    reading
	// exited holds engines whose memory the driver may still show as used.
	exited []gpu.Resident
	alarm  *time.Timer
}

var _ serving.Runtime = (*Runtime)(nil)

// New looks at the machine and chooses the engine program. The notices tell the operator why a card
// or program is not used, and how to mend that. ctx bounds only this call.
func New(ctx context.Context, cfg Config) (r *Runtime, notices []string, err error) {
	cfg, err = cfg.withDefaults()
	if err != nil {
		return nil, nil, err
	}
	h, notices, err := inspectHost(ctx, cfg)
	if err != nil {
		return nil, notices, err
	}
	r = newRuntime(cfg, h)
	r.launch = r.launchProcess
	return r, notices, nil
}

func newRuntime(cfg Config, h host) *Runtime {
	r := &Runtime{
		cfg: cfg, host: h, tokenizers: make(chan struct{}, cfg.MaxTokenizers),
		engines: map[string]*engine{}, undeployed: map[string]time.Time{}, reading: reading{devices: h.devices},
	}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.alarm = time.AfterFunc(time.Hour, func() { recovery.Run(r.ctx, "schedule engines", func() { r.update(func() {}) }) })
	r.alarm.Stop()
	return r
}

// Close fails the waiting requests and returns once every engine has exited.
func (r *Runtime) Close() {
	r.update(func() {
		r.cancel()
		r.alarm.Stop()
		r.dismiss(nil, closed())
	})
	r.running.Wait()
}

// Program returns BuiltIn or LlamaServer.
func (r *Runtime) Program() Program { return r.host.program }

// Vendor returns the maker of the cards that engines run on. It is empty on a CPU.
func (r *Runtime) Vendor() gpu.Vendor { return r.host.vendor() }

// Estimate implements serving.Runtime.
func (r *Runtime) Estimate(_ context.Context, spec serving.Spec) (int64, error) {
	return r.need(spec).Total(), r.check(spec)
}

func (r *Runtime) need(spec serving.Spec) gpu.Need {
	size := gpu.Size{WeightsBytes: spec.Weights.Size, ContextTokens: spec.ContextTokens, Sequences: spec.Sequences}
	return gpu.Estimate(spec.Model, size, r.Vendor())
}

func (r *Runtime) check(spec serving.Spec) error {
	if spec.ContextTokens < 1 || spec.Sequences < 1 {
		return fmt.Errorf("the engine %q needs a context and at least one sequence", spec.Name)
	}
	if err := r.checkProgram(spec); err != nil {
		return err
	}
	return gpu.Ledger{Devices: r.host.devices}.CheckFit(r.need(spec))
}

// Deploy implements serving.Runtime. If ctx ends, an engine that has begun to load goes on loading.
func (r *Runtime) Deploy(ctx context.Context, spec serving.Spec, waiting func(reason string)) error {
	in, err := r.await(ctx, spec, true, waiting)
	if err != nil {
		return err
	}
	r.update(func() { r.release(in) })
	return nil
}

// Acquire implements serving.Runtime. It waits for an engine that is being restarted, but fails at
// once for one whose last start has just failed, and for one that has just been undeployed.
func (r *Runtime) Acquire(ctx context.Context, spec serving.Spec) (serving.Engine, func(), error) {
	in, err := r.await(ctx, spec, false, nil)
	if err != nil {
		return nil, nil, err
	}
	r.applyThreads(ctx, in)
	return in.child, sync.OnceFunc(func() { r.update(func() { r.release(in) }) }), nil
}

// Undeploy implements serving.Runtime. Requests in flight get Timing.Drain to finish.
func (r *Runtime) Undeploy(ctx context.Context, name string) error {
	var stopping []*instance
	r.update(func() {
		for other, at := range r.undeployed {
			if time.Since(at) >= undeployedFor {
				delete(r.undeployed, other)
			}
		}
		r.undeployed[name] = time.Now()
		if e := r.engines[name]; e != nil {
			delete(r.engines, name)
			r.dismiss(e, undeployed())
		}
		for _, in := range r.instances {
			if in.spec.Name == name {
				in.stop(r.cfg.Timing.Drain)
				stopping = append(stopping, in)
			}
		}
	})
	for _, in := range stopping {
		select {
		case <-in.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Status implements serving.Runtime.
func (r *Runtime) Status(_ context.Context, name string) (serving.Status, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.engines[name]
	if e == nil {
		return serving.Status{Health: serving.Asleep}, nil
	}
	status := serving.Status{Health: serving.Asleep, Restarts: e.restarts}
	waits := slices.IndexFunc(r.queue, func(w *waiter) bool { return w.engine == e })
	switch in := e.live; {
	case in != nil && in.phase == ready:
		status.Health, status.Hardware = serving.Ready, r.hardware(in)
		if in.suspect {
			status.Health, status.Detail = serving.Unhealthy, suspectReason
		}
	case in != nil && in.phase == loading:
		status.Health, status.Detail = serving.Starting, loadingReason
	case e.problem != nil && (waits < 0 || time.Now().Before(e.retryAt)):
		status.Health, status.Detail = serving.Unhealthy, e.problem.Message
	case waits >= 0:
		status.Health, status.Detail = serving.Starting, r.queue[waits].reason
	}
	return status, nil
}

func (r *Runtime) hardware(in *instance) serving.Hardware {
	if r.Vendor() == "" {
		return serving.Hardware{CPU: r.host.cpu, Threads: r.cfg.Threads}
	}
	cards := map[string]int{}
	for _, share := range in.shares {
		cards[share.Device.Name]++
	}
	return serving.Hardware{GPUs: cards}
}

func closed() error {
	return fault.New(fault.Unavailable, "The server is shutting down.").Retry(0)
}

func undeployed() error {
	return fault.New(fault.Unavailable, "The model's engine has been undeployed.").WithHint("Redeploy the submission to use it again.")
}
