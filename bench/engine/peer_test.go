//go:build bench

package engine_test

import (
	"cmp"
	"os"
	"slices"
	"testing"

	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

func TestPeer(t *testing.T) {
	for _, w := range []weights{small, medium, wide} {
		t.Run(w.name, func(t *testing.T) {
			path, _ := w.convert(t)
			t.Run("native", func(t *testing.T) { compareWithPeer(t, w, path, native, os.Getenv("NATIVE_LLAMA_SERVER")) })
			// The archive's flags keep AVX-512 out of llama.cpp's part of the work too.
			t.Run("AVX2", func(t *testing.T) {
				compareWithPeer(t, w, path, archive.withAVX2Alone(), os.Getenv("AVX2_LLAMA_SERVER"))
			})
		})
	}
}

func compareWithPeer(t *testing.T, w weights, path string, ourBuild build, peer string) {
	ours := ourBuild.start(t, path)
	prompts := newPrompts(t, enginetest.Connect(t, ours.url))
	loads := []load{bestOf8("built-in", ours, prompts)}
	for _, flash := range []string{"on", "off"} {
		url, process := enginetest.ServeLlamaServer(t, peer, path,
			"-t", threads, "-c", "4096", "-np", "8", "-kvu", "--cache-ram", "0", "--flash-attn", flash)
		loads = append(loads, bestOf8("llama-server, flash attention "+flash, target{url: url, pids: []int{process.Pid}}, prompts))
	}
	report := newReport(w.name + ", " + ourBuild.name)
	defer report.print()
	times := report.measure(t, loads...)
	best := slices.MinFunc(times[1:], func(a, b timing) int { return cmp.Compare(a.wall, b.wall) })
	report.compare("best-of-8 against llama-server at its best", times[0], best, 2)
}
