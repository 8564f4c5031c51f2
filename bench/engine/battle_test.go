//go:build bench

package engine_test

import (
	"os"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/blob/folder"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/local"
)

// TestBattle shows that two engines of the local runtime share its threads without a loss.
func TestBattle(t *testing.T) {
	path, info := small.convert(t)
	store, err := folder.Open(folder.Config{Dir: t.TempDir()})
	require.NoError(t, err)
	budget, err := strconv.Atoi(threads)
	require.NoError(t, err)
	runtime, _, err := local.New(t.Context(), local.Config{Store: store, Program: local.BuiltIn, Threads: budget})
	require.NoError(t, err)
	defer runtime.Close()

	var seats []serving.Spec
	for _, name := range []string{"left", "right"} {
		spec := serving.Spec{Name: name, Weights: put(t, store, name, path), Model: info, ContextTokens: 4096, Sequences: 8}
		require.NoError(t, runtime.Deploy(t.Context(), spec, func(string) {}))
		seats = append(seats, spec)
	}
	var pids []int
	for _, engine := range runtime.Devices(t.Context())[0].Engines {
		pids = append(pids, engine.PID)
	}
	tokenizer, release, err := runtime.Acquire(t.Context(), seats[0])
	require.NoError(t, err)
	prompts := newPrompts(t, tokenizer)
	release()

	var replies atomic.Int32
	reply := func() error {
		engine, release, err := runtime.Acquire(t.Context(), seats[replies.Add(1)%2])
		if err != nil {
			return err
		}
		defer release()
		_, err = engine.Complete(t.Context(), serving.Request{
			Prompt: prompts.fresh(512), Candidates: 8, MaxTokens: 64, Temperature: 1, TopK: 40, Seed: new(uint32(1)),
		})
		return err
	}
	report := newReport("Two engines of " + small.name)
	defer report.print()
	times := report.measure(t,
		load{name: "a battle, best-of-8, 512 + 64", target: target{pids: pids}, run: func() error { return atOnce(2, reply) }},
		load{name: "its two replies in turn", target: target{pids: pids}, run: func() error { return inTurn(2, reply) }})
	report.compare("a battle against its two replies in turn", times[0], times[1], 1/1.2)
}

// put gives each engine a copy of its own, so that they share no weights in the processor's cache.
func put(t *testing.T, store blob.Store, name, path string) blob.Object {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	stat, err := file.Stat()
	require.NoError(t, err)
	weights, err := store.Put(t.Context(), name+"/weights.gguf", file, stat.Size())
	require.NoError(t, err)
	return weights
}
