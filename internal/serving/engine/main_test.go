package engine_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/engine"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

func TestMain(m *testing.M) {
	enginetest.RunIfEngine()
	goleak.VerifyTestMain(m)
}

func gguf(t *testing.T, checkpoint modeltest.Options) string {
	path, _, _ := modeltest.GGUF(t, checkpoint)
	return path
}

// setup starts an engine on a tiny checkpoint.
func setup(t *testing.T, checkpoint modeltest.Options, options engine.Options) *serving.Client {
	path, info, _ := modeltest.GGUF(t, checkpoint)
	options.Model, options.Pooling = path, info.Pooling
	return enginetest.Start(t, options)
}

// tokens returns a varied sequence of byte tokens.
func tokens(seed, count int) []int32 {
	ids := make([]int32, count)
	for i := range ids {
		ids[i] = int32(10 + (seed*17+i*i+i*seed)%89)
	}
	return ids
}

func seeded(prompt []int32, candidates, maxTokens int) serving.Request {
	return serving.Request{Prompt: prompt, Candidates: candidates, MaxTokens: maxTokens, Temperature: 1, TopK: 40, Seed: new(uint32(5))}
}

// endless is a request that runs for many minutes.
func endless() serving.Request { return seeded(tokens(1, 5), 1024, 4000) }

func complete(t *testing.T, client *serving.Client, req serving.Request) []serving.Candidate {
	t.Helper()
	candidates, err := client.Complete(t.Context(), req)
	require.NoError(t, err)
	require.Len(t, candidates, req.Candidates)
	return candidates
}

func texts(candidates []serving.Candidate) (all []string) {
	for _, c := range candidates {
		all = append(all, c.Text)
	}
	return all
}
