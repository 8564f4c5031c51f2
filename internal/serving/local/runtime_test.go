package local_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/gpu"
	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/blob/folder"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
	"github.com/tiltyard/tiltyard/internal/serving/local"
	"github.com/tiltyard/tiltyard/internal/serving/runtimetest"
)

func TestMain(m *testing.M) {
	enginetest.RunIfEngine()
	runIfServer()
	goleak.VerifyTestMain(m)
}

func noCards() gpu.Probe {
	return gpu.Probe{Run: func(context.Context, string, ...string) ([]byte, error) { return nil, exec.ErrNotFound }}
}

func newStore(t *testing.T) blob.Store {
	t.Helper()
	store, err := folder.Open(folder.Config{Dir: t.TempDir()})
	require.NoError(t, err)
	return store
}

// setup returns a runtime whose engine is this test binary, on a machine with no card unless cfg has one.
func setup(t *testing.T, cfg local.Config) (runtime *local.Runtime, store blob.Store, notices []string) {
	t.Helper()
	if cfg.Store == nil {
		cfg.Store = newStore(t)
	}
	if cfg.Probe.Run == nil {
		cfg.Probe = noCards()
	}
	cfg.Threads, cfg.Timing.Backoff = 1, 10*time.Millisecond
	runtime, notices, err := local.New(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(runtime.Close)
	return runtime, cfg.Store, notices
}

func pids(ctx context.Context, runtime *local.Runtime) (pids []int) {
	for _, engine := range runtime.Devices(ctx)[0].Engines {
		pids = append(pids, engine.PID)
	}
	return pids
}

// alive does not count a zombie, which a container without an init may never reap.
func alive(pid int) bool {
	status, err := (&process.Process{Pid: int32(pid)}).Status()
	return err == nil && !slices.Contains(status, process.Zombie)
}

func needLlamaServer(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("llama-server"); err != nil {
		t.Skip("llama-server is not on the PATH")
	}
}

func TestContract(t *testing.T) {
	t.Parallel()
	runtimetest.Run(t, func(t *testing.T) (serving.Runtime, blob.Store) {
		runtime, store, notices := setup(t, local.Config{})
		assert.Empty(t, notices)
		return runtime, store
	})
}

func TestPeerLlamaServerKeepsTheContract(t *testing.T) {
	t.Parallel()
	needLlamaServer(t)
	runtimetest.Run(t, func(t *testing.T) (serving.Runtime, blob.Store) {
		runtime, store, _ := setup(t, local.Config{Program: local.LlamaServer})
		require.Equal(t, local.LlamaServer, runtime.Program())
		return runtime, store
	})
}

func TestFourModelsAnswerWithRoomForTwo(t *testing.T) {
	t.Parallel()
	unlimited, store, _ := setup(t, local.Config{})
	var specs []serving.Spec
	for seed := range uint64(4) {
		specs = append(specs, runtimetest.NewSpec(t, store, fmt.Sprint("model-", seed), modeltest.Options{Seed: seed}))
	}
	one, err := unlimited.Estimate(t.Context(), specs[0])
	require.NoError(t, err)
	runtime, _, _ := setup(t, local.Config{Store: store, MemoryLimit: one * 5 / 2})

	var callers errgroup.Group
	for _, spec := range slices.Concat(specs, specs) {
		callers.Go(func() error {
			reply, err := runtimetest.Reply(t.Context(), runtime, spec)
			assert.NotEmpty(t, reply)
			assert.LessOrEqual(t, len(pids(t.Context(), runtime)), 2)
			return err
		})
	}
	require.NoError(t, callers.Wait())
	ram := runtime.Devices(t.Context())[0]
	assert.Equal(t, 2*one, ram.Reserved)
	assert.Equal(t, one/2, ram.Available)
	status, err := runtime.Status(t.Context(), ram.Engines[0].Name)
	require.NoError(t, err)
	assert.NotEmpty(t, status.Hardware.CPU)

	require.NoError(t, runtime.Undeploy(t.Context(), ram.Engines[0].Name))
	assert.False(t, alive(ram.Engines[0].PID))
	assert.True(t, alive(ram.Engines[1].PID))
	runtime.Close()
	assert.False(t, alive(ram.Engines[1].PID))
}

func TestMissingWeightsAreNamed(t *testing.T) {
	t.Parallel()
	runtime, store, _ := setup(t, local.Config{})
	spec := runtimetest.NewSpec(t, store, "chat", modeltest.Options{})
	require.NoError(t, store.Delete(t.Context(), "chat"))
	assert.True(t, fault.Is(runtime.Deploy(t.Context(), spec, nil), fault.ArtifactCorrupt))
}

func TestTokenizersAreBounded(t *testing.T) {
	t.Parallel()
	plan, err := convert.Inspect(t.Context(), modeltest.Write(t, modeltest.Options{}))
	require.NoError(t, err)
	file, err := os.Create(filepath.Join(t.TempDir(), "vocabulary.gguf"))
	require.NoError(t, err)
	require.NoError(t, plan.WriteVocabulary(file))
	require.NoError(t, file.Close())
	runtime, _, _ := setup(t, local.Config{MaxTokenizers: 1})

	_, _, err = runtime.Tokenizer(t.Context(), file.Name()+".missing")
	require.True(t, fault.Is(err, fault.EngineFailed), "got %v", err)
	first, release, err := runtime.Tokenizer(t.Context(), file.Name())
	require.NoError(t, err)
	ids, err := first.Tokenize(t.Context(), "Hello there")
	require.NoError(t, err)
	assert.NotEmpty(t, ids)

	impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, _, err = runtime.Tokenizer(impatient, file.Name())
	require.True(t, fault.Is(err, fault.Overloaded), "got %v", err)
	release()
	second, _, err := runtime.Tokenizer(t.Context(), file.Name())
	require.NoError(t, err)
	runtime.Close()
	_, err = second.Tokenize(t.Context(), "Hello there")
	require.Error(t, err)
}
