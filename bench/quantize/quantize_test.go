//go:build bench

// Package quantize times the converter against llama-quantize, and against itself at ten times the size.
// Both sides read from the page cache, as far as memory allows, and write to the temporary folder.
package quantize

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/quant/quanttest"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

var (
	threads = flag.Int("threads", runtime.GOMAXPROCS(0), "threads on each side")
	rounds  = flag.Int("rounds", 3, "turns of each job; its fastest run counts")
)

const (
	memoryTarget = 256e6
	growthTarget = 1.5
	repeats      = 3
	// A job that takes longer than shortJob runs only once in each of its turns of a race.
	shortJob = 10 * time.Second
)

var (
	// TinyLlama 1.1B and Llama 3 8B, each with fewer layers.
	oneGB   = tiny.Shape{Layers: 9, Hidden: 2048, FeedForward: 5632, Heads: 32, KVHeads: 4, Vocabulary: 32000}
	tenGB   = tiny.Shape{Layers: 19, Hidden: 4096, FeedForward: 14336, Heads: 32, KVHeads: 8, Vocabulary: 128256}
	schemes = []quant.Scheme{quant.SchemeQ8, quant.SchemeQ4KM}
)

// checkpoint writes random BF16 weights, and returns their folder and size.
func checkpoint(t *testing.T, options modeltest.Options) (folder string, bytes float64) {
	t.Helper()
	dir := modeltest.Write(t, options)
	plan, err := convert.Inspect(t.Context(), dir)
	require.NoError(t, err)
	// Otherwise the first runs would share the disk with the writing of their input.
	syscall.Sync() //nolint:errcheck,nolintlint // It has a result only on macOS.
	return string(dir), float64(plan.SourceBytes())
}

// readyGGUF gives the peer the same weights as a BF16 GGUF file, whose making is not timed.
func readyGGUF(t *testing.T, peer quanttest.Peer, folder string) string {
	t.Helper()
	exact := filepath.Join(t.TempDir(), "f32.gguf")
	ourJob(folder, exact, quant.SchemeF32).run(t)
	ready := peer.Quantize(t, exact, "BF16")
	require.NoError(t, os.Remove(exact))
	syscall.Sync() //nolint:errcheck,nolintlint // It has a result only on macOS.
	return ready
}

// kernelChoices lists the environments to time the converter in.
func kernelChoices() [][]string {
	if quant.Kernel() != "AVX-512" {
		return [][]string{nil}
	}
	return [][]string{nil, {"GODEBUG=cpu.avx512f=off"}}
}

func speedTarget(scheme quant.Scheme, kernel string) float64 {
	if scheme == quant.SchemeQ4KM && kernel != "AVX-512" {
		return 6
	}
	return 8
}

func newTable(t *testing.T, heading string) *tabwriter.Writer {
	t.Helper()
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, heading)
	t.Cleanup(func() { assert.NoError(t, table.Flush()) })
	return table
}

func (c cost) columns(bytes float64) string {
	return fmt.Sprintf("%.2f\t%.2f\t%.0f\t%.0f", c.wall.Seconds(), c.cpu.Seconds(), bytes/1e6/c.wall.Seconds(), float64(c.memory)/1e6)
}

// race gives the jobs turns, so that a slow minute of the machine falls on all of them. It returns
// each one's best times and the digest of its output.
func race(t *testing.T, jobs ...job) ([]cost, []quanttest.File) {
	t.Helper()
	costs, files := make([]cost, len(jobs)), make([]quanttest.File, len(jobs))
	for round := range *rounds {
		for i, j := range jobs {
			costs[i] = costs[i].with(j.repeat(t, shortJob))
			if round == 0 {
				files[i] = quanttest.Read(t, j.output)
			}
		}
	}
	return costs, files
}

// repeat runs a job again with no pause, unless it takes longer than limit. In a virtual machine that hands
// idle memory back to its host, a first run may spend more on regaining page cache than on its work.
func (j job) repeat(t *testing.T, limit time.Duration) cost {
	t.Helper()
	c := j.run(t)
	for runs := 1; runs < repeats && c.wall < limit; runs++ {
		c = c.with(j.run(t))
	}
	return c
}

func TestSpeedAgainstPeer(t *testing.T) {
	peer := quanttest.FindPeer(t)
	folder, bytes := checkpoint(t, modeltest.Options{Shape: oneGB})
	ready, output := readyGGUF(t, peer, folder), filepath.Join(t.TempDir(), "out.gguf")
	t.Logf("%.2f GB of BF16, %d threads, %d rounds", bytes/1e9, *threads, *rounds)
	table := newTable(t, "scheme\tprogram\twall s\tCPU s\tMB/s\tpeak MB\tspeed-up\ttarget\tin CPU time")

	for _, scheme := range schemes {
		t.Run(string(scheme), func(t *testing.T) {
			jobs := []job{peerJob(peer, ready, output, scheme)}
			for _, env := range kernelChoices() {
				jobs = append(jobs, ourJob(folder, output, scheme, env...))
			}
			costs, files := race(t, jobs...)
			theirs := costs[0]
			fmt.Fprintf(table, "%s\tllama-quantize\t%s\t\t\t\n", scheme, theirs.columns(bytes))
			for i, ours := range costs[1:] {
				ratio, target := theirs.wall.Seconds()/ours.wall.Seconds(), speedTarget(scheme, ours.printed)
				fmt.Fprintf(table, "%s\ttiltyard, %s\t%s\t%.1f\t%.0f\t%.1f\n", scheme, ours.printed, ours.columns(bytes),
					ratio, target, theirs.cpu.Seconds()/ours.cpu.Seconds())
				assert.GreaterOrEqual(t, ratio, target, "speed of %s with %s", scheme, ours.printed)
				assert.Less(t, float64(ours.memory), memoryTarget, "memory of %s with %s", scheme, ours.printed)
				assert.Equal(t, files[0], files[i+1], "tensors of %s with %s", scheme, ours.printed)
			}
		})
	}
}

func TestTenTimesTheSize(t *testing.T) {
	if testing.Short() {
		t.Skip("needs 16 GB in the temporary folder")
	}
	small, smallBytes := checkpoint(t, modeltest.Options{Shape: oneGB})
	large, largeBytes := checkpoint(t, modeltest.Options{Shape: tenGB, Shards: 3})
	output := filepath.Join(t.TempDir(), "out.gguf")
	// Where the large model does not stay in the page cache, the kernel's share grows. The last two columns show that.
	table := newTable(t, "scheme\tGB\twall s\tCPU s\tMB/s\tpeak MB\tCPU per byte\ttarget\tuser CPU per byte\tGB from disk")

	for _, scheme := range schemes {
		base, grown := ourJob(small, output, scheme).repeat(t, time.Hour), ourJob(large, output, scheme).repeat(t, time.Hour)
		perByte := func(before, after time.Duration) float64 {
			return after.Seconds() / largeBytes / (before.Seconds() / smallBytes)
		}
		growth := perByte(base.cpu, grown.cpu)
		fmt.Fprintf(table, "%s\t%.1f\t%s\t1.00\t\t1.00\t%.1f\n", scheme, smallBytes/1e9, base.columns(smallBytes), float64(base.read)/1e9)
		fmt.Fprintf(table, "%s\t%.1f\t%s\t%.2f\t%.1f\t%.2f\t%.1f\n", scheme, largeBytes/1e9, grown.columns(largeBytes),
			growth, growthTarget, perByte(base.user, grown.user), float64(grown.read)/1e9)
		assert.LessOrEqual(t, growth, growthTarget, "CPU time per byte of %s", scheme)
		assert.Less(t, float64(grown.memory), memoryTarget, "memory of %s", scheme)
	}
}
