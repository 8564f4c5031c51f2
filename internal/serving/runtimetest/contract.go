// Package runtimetest holds the tests that every serving.Runtime must pass.
package runtimetest

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving"
)

// Run tests a backend. open returns a new runtime for each test, with the store that it takes weights from.
func Run(t *testing.T, open func(t *testing.T) (serving.Runtime, blob.Store)) {
	for name, test := range map[string]func(*testing.T, serving.Runtime, blob.Store){
		"LifeCycle":          lifeCycle,
		"UnknownEngineWakes": unknownEngineWakes,
		"Classifiers":        classifiers,
		"TooLarge":           tooLarge,
		"RenderHidesServer":  renderHidesServer,
		"BadWeights":         badWeights,
		"Canceled":           canceled,
	} {
		t.Run(name, func(t *testing.T) {
			runtime, store := open(t)
			test(t, runtime, store)
		})
	}
}

// NewSpec builds a tiny model, stores it and returns a spec for it.
func NewSpec(t testing.TB, store blob.Store, name string, options modeltest.Options) serving.Spec {
	t.Helper()
	path, info, _ := modeltest.GGUF(t, options)
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	stat, err := file.Stat()
	require.NoError(t, err)
	weights, err := store.Put(t.Context(), name+"/weights.gguf", file, stat.Size())
	require.NoError(t, err)
	return serving.Spec{Name: name, Weights: weights, Model: info, ContextTokens: 512, Sequences: 4}
}

// Reply acquires an engine and returns its greedy continuation of a fixed text.
func Reply(ctx context.Context, runtime serving.Runtime, spec serving.Spec) (string, error) {
	engine, release, err := runtime.Acquire(ctx, spec)
	if err != nil {
		return "", err
	}
	defer release()
	prompt, err := engine.Tokenize(ctx, "Hello there")
	if err != nil {
		return "", err
	}
	candidates, err := engine.Complete(ctx, serving.Request{Prompt: prompt, Candidates: 1, MaxTokens: 4, TopP: 1})
	if err != nil {
		return "", err
	}
	return candidates[0].Text, nil
}

func status(t *testing.T, runtime serving.Runtime, name string) serving.Status {
	t.Helper()
	status, err := runtime.Status(t.Context(), name)
	require.NoError(t, err)
	return status
}

func ignore(string) {}

func lifeCycle(t *testing.T, runtime serving.Runtime, store blob.Store) {
	spec := NewSpec(t, store, "chat", modeltest.Options{})
	assert.Equal(t, serving.Asleep, status(t, runtime, spec.Name).Health)
	require.NoError(t, runtime.Undeploy(t.Context(), spec.Name))

	var replies [2]string
	for round := range replies {
		for range 2 {
			require.NoError(t, runtime.Deploy(t.Context(), spec, func(reason string) { assert.NotEmpty(t, reason) }))
		}
		deployed := status(t, runtime, spec.Name)
		assert.Equal(t, serving.Ready, deployed.Health)
		assert.Zero(t, deployed.Restarts)

		var err error
		replies[round], err = Reply(t.Context(), runtime, spec)
		require.NoError(t, err)
		for range 2 {
			require.NoError(t, runtime.Undeploy(t.Context(), spec.Name))
		}
		assert.Equal(t, serving.Asleep, status(t, runtime, spec.Name).Health)
	}
	assert.NotEmpty(t, replies[0])
	assert.Equal(t, replies[0], replies[1])
}

func unknownEngineWakes(t *testing.T, runtime serving.Runtime, store blob.Store) {
	spec := NewSpec(t, store, "chat", modeltest.Options{})
	var callers errgroup.Group
	for range 3 {
		callers.Go(func() error {
			_, err := Reply(t.Context(), runtime, spec)
			return err
		})
	}
	require.NoError(t, callers.Wait())
	assert.Equal(t, serving.Ready, status(t, runtime, spec.Name).Health)
}

func classifiers(t *testing.T, runtime serving.Runtime, store blob.Store) {
	for name, architecture := range map[string]modeltest.Architecture{"decoder": modeltest.GPT2, "encoder": modeltest.DistilBERT} {
		spec := NewSpec(t, store, name, modeltest.Options{Architecture: architecture, Labels: []string{"bad", "good"}})
		engine, release, err := runtime.Acquire(t.Context(), spec)
		require.NoError(t, err)
		states, err := engine.Embed(t.Context(), [][]int32{{5, 6, 7}, {5, 6, 8, 9}})
		release()
		require.NoError(t, err)
		require.Len(t, states, 2)
		assert.Len(t, states[0], spec.Model.HiddenSize)
		assert.NotEqual(t, states[0], states[1])
	}
}

func tooLarge(t *testing.T, runtime serving.Runtime, store blob.Store) {
	spec := NewSpec(t, store, "chat", modeltest.Options{})
	bytes, err := runtime.Estimate(t.Context(), spec)
	require.NoError(t, err)
	assert.Greater(t, bytes, spec.Weights.Size)

	spec.Weights.Size = 1 << 50
	bytes, err = runtime.Estimate(t.Context(), spec)
	assert.True(t, fault.Is(err, fault.ModelTooLarge), "got %v", err)
	assert.Greater(t, bytes, spec.Weights.Size)
	err = runtime.Deploy(t.Context(), spec, ignore)
	assert.True(t, fault.Is(err, fault.ModelTooLarge), "got %v", err)
}

func renderHidesServer(t *testing.T, runtime serving.Runtime, store blob.Store) {
	spec := NewSpec(t, store, "rendered", modeltest.Options{})
	text, err := runtime.Render(t.Context(), spec)
	require.NoError(t, err)
	assert.Contains(t, text, spec.Name)
	assert.NotContains(t, text, os.TempDir())
	assert.NotContains(t, text, "127.0.0.1")
	assert.Equal(t, serving.Asleep, status(t, runtime, spec.Name).Health)
}

func badWeights(t *testing.T, runtime serving.Runtime, store blob.Store) {
	spec := NewSpec(t, store, "chat", modeltest.Options{})
	var err error
	spec.Weights, err = store.Put(t.Context(), spec.Weights.Key, strings.NewReader("no GGUF"), 7)
	require.NoError(t, err)

	err = runtime.Deploy(t.Context(), spec, ignore)
	require.True(t, fault.Is(err, fault.EngineFailed), "got %v", err)
	failed := status(t, runtime, spec.Name)
	assert.Equal(t, serving.Unhealthy, failed.Health)
	for _, text := range []string{err.Error(), failed.Detail} {
		assert.NotEmpty(t, text)
		assert.NotContains(t, text, os.TempDir())
		assert.NotContains(t, text, "127.0.0.1")
	}
	require.NoError(t, runtime.Undeploy(t.Context(), spec.Name))
}

func canceled(t *testing.T, runtime serving.Runtime, store blob.Store) {
	spec := NewSpec(t, store, "chat", modeltest.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, runtime.Deploy(ctx, spec, ignore), context.Canceled)
	_, _, err := runtime.Acquire(ctx, spec)
	require.ErrorIs(t, err, context.Canceled)
}
