//go:build bench

// Package engine_test times the built-in engine against itself and against llama-server. `make bench-engine`
// builds the peers and the other builds, and names them in the environment.
package engine_test

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

// BENCH_THREADS=1 gives steadier figures on a machine that has other work.
var threads = cmp.Or(os.Getenv("BENCH_THREADS"), strconv.Itoa(runtime.GOMAXPROCS(0)))

func TestMain(m *testing.M) {
	enginetest.RunIfEngine()
	os.Exit(m.Run())
}

func TestSharing(t *testing.T) {
	path, _ := small.convert(t)
	ours := native.start(t, path)
	prompts := newPrompts(t, enginetest.Connect(t, ours.url))
	report := newReport(small.name)
	defer report.print()

	t.Run("sharing", func(t *testing.T) {
		singles := load{name: "8 uncached single requests, 512 + 64", target: ours, run: func() error {
			return inTurn(8, func() error { return ours.complete(prompts.fresh(512), 1, 64) })
		}}
		times := report.measure(t, bestOf8("built-in", ours, prompts), singles)
		report.compare("best-of-8 against 8 single requests", times[0], times[1], 2.5)
	})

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

func bestOf8(name string, on target, prompts *prompts) load {
	return load{name: "best-of-8, 512 + 64, " + name, target: on, run: func() error { return on.complete(prompts.fresh(512), 8, 64) }}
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
