//go:build bench

// Package engine_test times the built-in engine on SmolLM2-135M-Instruct at Q8_0, against itself and
// against the llama-server that NATIVE_LLAMA_SERVER names. `make bench-engine` builds that one.
// SmolLM2's rows fill no block of Q4_K, so Q4_K_M is timed on random weights of a wider shape.
package engine_test

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
	"github.com/tiltyard/tiltyard/internal/serving/engine"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

const repo = "HuggingFaceTB/SmolLM2-135M-Instruct"

// BENCH_THREADS=1 gives steadier figures on a machine that has other work.
var threads = cmp.Or(os.Getenv("BENCH_THREADS"), strconv.Itoa(runtime.GOMAXPROCS(0)))

func TestMain(m *testing.M) {
	enginetest.RunIfEngine()
	os.Exit(m.Run())
}

func TestEngine(t *testing.T) {
	require.Empty(t, engine.VectorWarning())
	path, _ := download(t)
	ours := startOurs(t, path)
	prompts := newPrompts(t, enginetest.Connect(t, ours.url))
	report := newReport(fmt.Sprintf("%s at Q8_0, threads: %s, medians of %d rounds", repo, threads, rounds))
	defer report.print()

	t.Run("sharing", func(t *testing.T) {
		singles := load{name: "8 uncached single requests, 512 + 64", target: ours, run: func() error {
			return inTurn(8, func() error { return ours.complete(prompts.fresh(512), 1, 64) })
		}}
		times := report.measure(t, bestOf8("built-in", ours, prompts), singles)
		report.compare("best-of-8 against 8 single requests", times[0], times[1], 2.5)
	})

	t.Run("peer", func(t *testing.T) { compareWithPeer(t, report, ours, path, prompts) })

	for _, candidates := range []int{1, 8} {
		t.Run(fmt.Sprint("next turn at best-of-", candidates), func(t *testing.T) {
			// The turn before had 1,000 tokens. A reply and a message have made them 1,064.
			var conversation []int32
			turn := func() error { return ours.complete(conversation, candidates, 32) }
			name := fmt.Sprintf("best-of-%d, 1064 + 32", candidates)
			times := report.measure(t,
				load{name: name + ", next turn", target: ours, run: turn, before: func() error {
					conversation = prompts.fresh(1064)
					return ours.complete(conversation[:1000], candidates, 1)
				}},
				load{name: name + ", cold", target: ours, run: turn, before: func() error {
					conversation = prompts.fresh(1064)
					return nil
				}})
			report.compare(fmt.Sprintf("next turn against a cold one, best-of-%d", candidates), times[0], times[1], 2)
		})
	}

	t.Run("batching", func(t *testing.T) {
		reply := func() error { return ours.complete(prompts.fresh(256), 1, 64) }
		times := report.measure(t,
			load{name: "4 replies at once, 256 + 64", target: ours, run: func() error { return atOnce(4, reply) }},
			load{name: "4 replies in turn, 256 + 64", target: ours, run: func() error { return inTurn(4, reply) }})
		report.compare("replies a second, four conversations against one", times[0], times[1], 1)
	})
}

func TestEngineAtQ4KM(t *testing.T) {
	// TinyLlama 1.1B with fewer layers.
	shape := tiny.Shape{Layers: 4, Hidden: 2048, FeedForward: 5632, Heads: 32, KVHeads: 4, Vocabulary: 32000}
	path, _, _ := modeltest.Convert(t, modeltest.Write(t, modeltest.Options{Shape: shape}), quant.SchemeQ4KM)
	ours := startOurs(t, path)
	report := newReport(fmt.Sprintf("4 layers of width 2048 at Q4_K_M, threads: %s, medians of %d rounds", threads, rounds))
	defer report.print()
	compareWithPeer(t, report, ours, path, newPrompts(t, enginetest.Connect(t, ours.url)))
}

func startOurs(t *testing.T, path string) target {
	child := enginetest.StartChild(t, "--model", path, "--threads", threads, "--context", "4096", "--sequences", "8")
	return target{url: child.AwaitURL(t), pids: []int{child.Process.Pid}}
}

func bestOf8(name string, on target, prompts *prompts) load {
	return load{name: "best-of-8, 512 + 64, " + name, target: on, run: func() error { return on.complete(prompts.fresh(512), 8, 64) }}
}

func compareWithPeer(t *testing.T, report *report, ours target, path string, prompts *prompts) {
	loads := []load{bestOf8("built-in", ours, prompts)}
	for _, flash := range []string{"on", "off"} {
		url, process := enginetest.ServeLlamaServer(t, os.Getenv("NATIVE_LLAMA_SERVER"), path,
			"-t", threads, "-c", "4096", "-np", "8", "-kvu", "--cache-ram", "0", "--flash-attn", flash)
		loads = append(loads, bestOf8("llama-server, flash attention "+flash, target{url: url, pids: []int{process.Pid}}, prompts))
	}
	times := report.measure(t, loads...)
	best := slices.MinFunc(times[1:], func(a, b timing) int { return cmp.Compare(a.wall, b.wall) })
	report.compare("best-of-8 against llama-server at its best", times[0], best, 1/1.2)
}

func inTurn(count int, run func() error) error {
	for range count {
		if err := run(); err != nil {
			return err
		}
	}
	return nil
}

func atOnce(count int, run func() error) error {
	var group errgroup.Group
	for range count {
		group.Go(run)
	}
	return group.Wait()
}

func download(t *testing.T) (path string, info model.Info) {
	config, err := hub.ConfigFromEnv(os.Getenv)
	require.NoError(t, err)
	client, err := hub.New(config)
	require.NoError(t, err)
	defer client.Close()
	checkpoint, err := client.Resolve(t.Context(), hub.Ref{Repo: repo}, "")
	require.NoError(t, err)
	path, info, _ = modeltest.Convert(t, checkpoint.Source, quant.SchemeQ8)
	return path, info
}

// newPrompts uses a list of numbers, which a model goes on with, so that every reply has its full length.
func newPrompts(t *testing.T, tokenizer model.Tokenizer) *prompts {
	var text strings.Builder
	for n := range 400 {
		fmt.Fprintf(&text, "%d, ", 100+n)
	}
	ids, err := tokenizer.Tokenize(t.Context(), text.String())
	require.NoError(t, err)
	return &prompts{text: ids}
}
