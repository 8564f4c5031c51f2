//go:build bench

package quantize

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

const adapterTarget = 2.0

func TestAnAdapterAgainstItsBaseAlone(t *testing.T) {
	options := modeltest.Options{Shape: oneGB}
	base, bytes := checkpoint(t, options)
	adapter := modeltest.WriteAdapter(t, modeltest.AdapterOptions{For: options, Rank: 16})
	output := filepath.Join(t.TempDir(), "out.gguf")
	table := newTable(t, "scheme\tkernel\tinput\twall s\tCPU s\tMB/s\tpeak MB\ttime\ttarget\tCPU time")

	for _, scheme := range schemes {
		for _, env := range kernelChoices() {
			costs, files := race(t, ourJob(base, output, scheme, env...), ourJob(base, output, scheme, append(env, adapterVariable+"="+string(adapter))...))
			alone, merged := costs[0], costs[1]
			ratio := merged.wall.Seconds() / alone.wall.Seconds()
			fmt.Fprintf(table, "%s\t%s\tbase\t%s\t\t\t\n", scheme, alone.printed, alone.columns(bytes))
			fmt.Fprintf(table, "%s\t%s\twith rank 16\t%s\t%.2f\t%.0f\t%.2f\n", scheme, merged.printed, merged.columns(bytes), ratio, adapterTarget, merged.cpu.Seconds()/alone.cpu.Seconds())
			assert.LessOrEqual(t, ratio, adapterTarget, "time of %s with %s", scheme, merged.printed)
			assert.Less(t, float64(merged.memory), memoryTarget)
			assert.NotEqual(t, files[0].Tensors["blk.8.ffn_down.weight"], files[1].Tensors["blk.8.ffn_down.weight"])
		}
	}
}

func TestTenGigabytesOfExperts(t *testing.T) {
	if testing.Short() {
		t.Skip("needs 16 GB in the temporary folder")
	}
	// Qwen3 30B with a sixth of its layers. Its files have their tensors in the order of their names, and end within layers.
	folder, bytes := checkpoint(t, modeltest.Options{
		Architecture: modeltest.Qwen3MoE, Experts: 128, Shards: 3,
		Shape: tiny.Shape{Layers: 8, Hidden: 2048, FeedForward: 768, Heads: 32, KVHeads: 4, HeadSize: 128, Vocabulary: 151936},
		Edit: func(c *tiny.Checkpoint) {
			slices.SortFunc(c.Tensors, func(a, b tiny.Tensor) int { return strings.Compare(a.Name, b.Name) })
		},
	})
	output := filepath.Join(t.TempDir(), "out.gguf")
	table := newTable(t, "read as\tGB\twall s\tCPU s\tMB/s\tpeak MB\ttarget")
	for _, c := range []struct {
		name string
		env  []string
	}{{"files", nil}, {"streams", []string{streamVariable + "=1"}}} {
		cost := ourJob(folder, output, quant.SchemeQ4KM, c.env...).run(t)
		fmt.Fprintf(table, "%s\t%.1f\t%s\t%.0f\n", c.name, bytes/1e9, cost.columns(bytes), memoryTarget/1e6)
		assert.Less(t, float64(cost.memory), memoryTarget, c.name)
	}
}
