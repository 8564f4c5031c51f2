package local

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/gpu"
	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/serving"
)

const (
	loadTime    = time.Second
	engineBytes = 10 << 30
	cardBytes   = 25 << 30
)

// sim is a Runtime with no processes, on a fake clock and a card with room for two engines.
type sim struct {
	*Runtime
	t *testing.T
	// foreign is the memory of other programs, and lag how long the driver takes to notice an exit.
	foreign, lag, used atomic.Int64
	// broken fails every start.
	broken atomic.Pointer[fault.Error]

	childrenMu sync.Mutex
	children   []*simChild
}

func simulate(t *testing.T, cfg Config, test func(*testing.T, *sim)) {
	synctest.Test(t, func(t *testing.T) {
		cfg.Store = struct{ blob.Store }{}
		cfg, err := cfg.withDefaults()
		require.NoError(t, err)
		s, card := &sim{t: t}, gpu.Device{ID: "card", Vendor: gpu.NVIDIA, Total: cardBytes}
		s.Runtime = newRuntime(cfg, host{program: BuiltIn, devices: []gpu.Device{card}, read: func(context.Context) ([]gpu.Device, error) {
			return []gpu.Device{{ID: card.ID, Free: cardBytes - s.foreign.Load() - s.used.Load()}}, nil
		}})
		s.launch = s.launchChild
		defer s.Close()
		test(t, s)
	})
}

func simSpec(name string) serving.Spec {
	return serving.Spec{Name: name, Weights: blob.Object{Size: engineBytes}, ContextTokens: 1, Sequences: 1}
}

func (s *sim) launchChild(ctx context.Context, spec serving.Spec, shares []gpu.Share) (child, error) {
	c := &simChild{name: spec.Name, exited: make(chan struct{})}
	c.stop = sync.OnceFunc(func() {
		if lag := time.Duration(s.lag.Load()); lag > 0 {
			time.AfterFunc(lag, func() { s.used.Add(-shares[0].Bytes) })
		} else {
			s.used.Add(-shares[0].Bytes)
		}
		close(c.exited)
	})
	s.childrenMu.Lock()
	s.children = append(s.children, c)
	s.childrenMu.Unlock()
	select {
	case <-time.After(loadTime):
	case <-ctx.Done():
		close(c.exited)
		return nil, ctx.Err()
	}
	if broken := s.broken.Load(); broken != nil {
		close(c.exited)
		return nil, broken
	}
	assert.LessOrEqual(s.t, s.used.Add(shares[0].Bytes), int64(cardBytes), "the card is overcommitted")
	return c, nil
}

func (s *sim) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (s *sim) status(name string) serving.Status {
	status, err := s.Status(s.t.Context(), name)
	require.NoError(s.t, err)
	return status
}

// request is a call of Acquire, whose results are set once returned is.
type request struct {
	returned atomic.Bool
	release  func()
	err      error
}

func (q *request) served() bool { return q.returned.Load() && q.release != nil }

// ask calls Acquire and returns once that has got as far as it can without time passing.
func (s *sim) ask(name string) *request { return s.askFor(simSpec(name)) }

func (s *sim) askFor(spec serving.Spec) *request {
	q := &request{}
	synctest.Wait()
	go func() {
		_, q.release, q.err = s.Acquire(s.t.Context(), spec)
		q.returned.Store(true)
	}()
	synctest.Wait()
	return q
}

func (s *sim) hold(name string) *request {
	q := s.ask(name)
	s.pass(loadTime)
	require.True(s.t, q.served(), "%s: %v", name, q.err)
	return q
}

func (s *sim) use(names ...string) {
	for _, name := range names {
		s.hold(name).release()
	}
}

func (s *sim) launched() []*simChild {
	s.childrenMu.Lock()
	defer s.childrenMu.Unlock()
	return slices.Clone(s.children)
}

func (s *sim) starts() (names []string) {
	for _, c := range s.launched() {
		names = append(names, c.name)
	}
	return names
}

func (s *sim) loaded() (names []string) {
	for _, c := range s.launched() {
		select {
		case <-c.exited:
		default:
			names = append(names, c.name)
		}
	}
	slices.Sort(names)
	return names
}

func (s *sim) child(name string) (newest *simChild) {
	for _, c := range s.launched() {
		if c.name == name {
			newest = c
		}
	}
	return newest
}

type simChild struct {
	serving.Engine
	name    string
	exited  chan struct{}
	stop    func()
	hung    atomic.Bool
	threads atomic.Int64
}

func (c *simChild) Health(ctx context.Context) error {
	if c.hung.Load() {
		<-ctx.Done()
	}
	return ctx.Err()
}

func (c *simChild) SetThreads(_ context.Context, threads int) error {
	c.threads.Store(int64(threads))
	return nil
}

func (c *simChild) PID() int                { return 0 }
func (c *simChild) Exited() <-chan struct{} { return c.exited }
func (c *simChild) Stop()                   { c.stop() }

func (c *simChild) Failure(what string) *fault.Error {
	return fault.New(fault.EngineFailed, "%s", what)
}
