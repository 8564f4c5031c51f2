// Package fleettest gives tests a fleet with a real converter and artifact store, a stand-in for the
// Hub, and engines that exist only in memory.
package fleettest

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/blob/folder"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/basecache"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/store"
)

// Repo is a tiny chat model on the Hub of every Fleet.
const Repo = "acme/tiny"

// Fleet is a fleet.Service with the parts that it was given.
type Fleet struct {
	*fleet.Service
	Hub     *hubtest.Server
	Runtime *Runtime

	t     testing.TB
	blobs blob.Store
}

// New returns a fleet that lasts as long as the test.
func New(t testing.TB, db *store.DB) *Fleet {
	t.Helper()
	f := &Fleet{Hub: hubtest.New(t), Runtime: &Runtime{running: map[string]bool{}}, t: t}
	f.Hub.Add(Repo, string(modeltest.Write(t, modeltest.Options{})))
	client, err := hub.New(f.Hub.Config())
	require.NoError(t, err)
	t.Cleanup(client.Close)
	f.blobs, err = folder.Open(folder.Config{Dir: t.TempDir(), Reserve: -1})
	require.NoError(t, err)
	bases, err := basecache.Open(t.TempDir(), 1<<30)
	require.NoError(t, err)
	f.Service = fleet.New(db, fleet.Config{
		Hub: client, Blobs: f.blobs, Bases: bases, Runtime: f.Runtime, Scratch: t.TempDir(), ContextTokens: 4096, Sequences: 8, BuildThreads: 1,
		StartTokenizer: func(context.Context, string) (model.Tokenizer, func(), error) { return engine{}, func() {}, nil },
	})
	return f
}

// Files lists the keys in the artifact store.
func (f *Fleet) Files() []string {
	keys, err := f.blobs.List(f.t.Context(), "")
	require.NoError(f.t, err)
	return keys
}

// Runtime notes which engines run. Its hooks, where set, come before the call of that name, and may fail
// it or block it. They are how a test puts an event at the worst moment.
type Runtime struct {
	BeforeDeploy, BeforeAcquire, BeforeUndeploy func(context.Context) error

	mu      sync.Mutex
	running map[string]bool
}

// Running lists the names of the engines that run.
func (r *Runtime) Running() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.running))
}

func (r *Runtime) set(ctx context.Context, hook func(context.Context) error, name string, running bool) error {
	if hook != nil {
		if err := hook(ctx); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.running, name)
	if running {
		r.running[name] = true
	}
	return nil
}

// Estimate implements serving.Runtime.
func (*Runtime) Estimate(_ context.Context, spec serving.Spec) (int64, error) {
	return spec.Weights.Size, nil
}

// Render implements serving.Runtime.
func (*Runtime) Render(_ context.Context, spec serving.Spec) (string, error) { return spec.Name, nil }

// Deploy implements serving.Runtime.
func (r *Runtime) Deploy(ctx context.Context, spec serving.Spec, _ func(string)) error {
	return r.set(ctx, r.BeforeDeploy, spec.Name, true)
}

// Acquire implements serving.Runtime. It wakes any engine, also one that has been undeployed.
func (r *Runtime) Acquire(ctx context.Context, spec serving.Spec) (serving.Engine, func(), error) {
	return engine{}, func() {}, r.set(ctx, r.BeforeAcquire, spec.Name, true)
}

// Undeploy implements serving.Runtime.
func (r *Runtime) Undeploy(ctx context.Context, name string) error {
	return r.set(ctx, r.BeforeUndeploy, name, false)
}

// Status implements serving.Runtime.
func (r *Runtime) Status(_ context.Context, name string) (serving.Status, error) {
	if slices.Contains(r.Running(), name) {
		return serving.Status{Health: serving.Ready, Hardware: serving.Hardware{CPU: "Abacus", Threads: 2}}, nil
	}
	return serving.Status{Health: serving.Asleep}, nil
}

// engine takes each word for a token, and greets whoever asks. It is no classifier.
type engine struct{ serving.Engine }

func (engine) Tokenize(_ context.Context, text string) ([]int32, error) {
	return make([]int32, len(strings.Fields(text))), nil
}

func (engine) Complete(_ context.Context, req serving.Request) ([]serving.Candidate, error) {
	return slices.Repeat([]serving.Candidate{{Text: "Hello.", Tokens: 1, MeanLogProb: -1}}, req.Candidates), nil
}
