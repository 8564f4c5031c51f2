package convert_test

import (
	"crypto/sha256"
	"io"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/quant/quanttest"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

func TestExpertsAreStackedInWhateverOrderTheyCome(t *testing.T) {
	// Weights that follow from a tensor's name stay the same when it moves.
	byName := func(c *tiny.Checkpoint) {
		for i, tensor := range c.Tensors {
			random := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(tensor.Name))))
			c.Tensors[i].Edit = func(_ int, weights []float32) {
				for j := range weights {
					weights[j] = random.Float32()
				}
			}
		}
	}
	shuffled := func(c *tiny.Checkpoint) {
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(c.Tensors), func(i, j int) { c.Tensors[i], c.Tensors[j] = c.Tensors[j], c.Tensors[i] })
	}
	options := modeltest.Options{Architecture: modeltest.Qwen3MoE, Experts: 11, Shape: tiny.Shape{Layers: 3, FeedForward: 32}, Edit: byName}
	path, info, _ := modeltest.Convert(t, modeltest.Write(t, options), quant.SchemeQ8)
	require.Equal(t, []int{11, 2, 32}, []int{info.Experts, info.ActiveExperts, info.ExpertSize})
	require.Greater(t, info.Parameters, int64(3*11*3*32*64))
	want := quanttest.Read(t, path)

	options.Shards, options.Oddities = 5, []modeltest.Oddity{shuffled}
	dir := modeltest.Write(t, options)
	for _, source := range []model.Source{dir, modeltest.InMemory(t, dir)} {
		path, _, _ = modeltest.Convert(t, source, quant.SchemeQ8)
		require.Equal(t, want, quanttest.Read(t, path))
	}
}

func TestExpertsWaitOnDiskAndNotInMemory(t *testing.T) {
	files := modeltest.InMemory(t, modeltest.Write(t, modeltest.Options{Architecture: modeltest.Mixtral, Shape: tiny.Shape{Layers: 1, Hidden: 256, FeedForward: 4096}}))
	plan := inspect(t, files)
	var before, after runtime.MemStats
	var progress []int64
	runtime.ReadMemStats(&before)
	_, err := plan.Write(t.Context(), io.Discard, convert.Options{Threads: 1, Scratch: t.TempDir(), Progress: func(p convert.Progress) {
		progress = append(progress, p.SourceBytes)
	}})
	require.NoError(t, err)
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(12<<20), "48 MiB of experts")
	require.Greater(t, len(slices.Compact(progress)), 90, "the download shows while they wait")

	_, err = plan.Write(t.Context(), io.Discard, convert.Options{Scratch: filepath.Join(t.TempDir(), "missing")})
	require.ErrorContains(t, err, "use the scratch file")
}
