package local

import (
	"context"
	"crypto/rand"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/enginelog"
)

// loadingPoll is how often a llama-server that is loading is asked whether it is done.
const loadingPoll = 50 * time.Millisecond

// process is an engine's child process with the client that talks to it.
type process struct {
	*serving.Client
	cmd    *exec.Cmd
	tail   *enginelog.Tail
	exited chan struct{}
	stop   func()
}

// startProcess returns once the engine answers. If it fails, no process is left.
func startProcess(ctx context.Context, c command, timeout time.Duration) (*process, error) {
	key := rand.Text()
	p := &process{cmd: exec.Command(c.program[0], slices.Concat(c.program[1:], c.args)...), tail: enginelog.NewTail(c.weights, key), exited: make(chan struct{})}
	announced := make(chan string, 1)
	p.cmd.Env = environment(append(c.env, c.keyVariable+"="+key))
	p.cmd.Stdout, p.cmd.Stderr = addressWatcher(announced), p.tail
	p.cmd.WaitDelay = time.Second // A process of the engine's own may hold on to the pipes.
	if _, err := p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	group, err := startInGroup(p.cmd, c.address != "")
	if err != nil {
		return nil, err
	}
	go func() { // It cannot panic.
		defer close(p.exited)
		_ = p.cmd.Wait()
	}()
	p.stop = sync.OnceFunc(func() {
		group.kill()
		<-p.exited
	})
	if c.address != "" {
		announced <- c.address
	}

	loading, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if !p.awaitReady(loading, announced, key) {
		return nil, p.failStart(ctx, loading)
	}
	return p, nil
}

func addressWatcher(announced chan<- string) *enginelog.LineWriter {
	return &enginelog.LineWriter{Line: func(line string) {
		if address, ok := strings.CutPrefix(line, "listening on "); ok {
			select {
			case announced <- address:
			default:
			}
		}
	}}
}

func (p *process) awaitReady(ctx context.Context, announced <-chan string, key string) bool {
	var again <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return false
		case <-p.exited:
			return false
		case address := <-announced:
			p.Client, announced = serving.NewClient("http://"+address, key), nil
		case <-again:
		}
		if p.Health(ctx) == nil {
			return true
		}
		again = time.After(loadingPoll)
	}
}

func (p *process) failStart(ctx, loading context.Context) error {
	timedOut := errors.Is(loading.Err(), context.DeadlineExceeded)
	p.Stop()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case timedOut:
		return p.Failure("did not load in time and was killed").Retry(0)
	}
	f := p.Failure("failed to load")
	if killed(p.cmd) || enginelog.Passing(f.Message) {
		return f.WithHint("If memory was short, the operator can raise the reserve or lower the context.").Retry(0)
	}
	return f.WithHint("If the checkpoint works elsewhere, the operator may need a newer engine.")
}

func (p *process) PID() int { return p.cmd.Process.Pid }

func (p *process) Exited() <-chan struct{} { return p.exited }

// Stop does not ask first, since an engine has nothing to save.
func (p *process) Stop() {
	p.stop()
	if p.Client != nil {
		p.Close()
	}
}

func (p *process) Failure(what string) *fault.Error {
	shown, raw := p.tail.Texts()
	if shown == "" {
		return fault.New(fault.EngineFailed, "The model's engine %s (%s).", what, p.cmd.ProcessState)
	}
	return fault.New(fault.EngineFailed, "The model's engine %s (%s); its last output was: %s", what, p.cmd.ProcessState, shown).
		WithCause(errors.New(raw))
}
