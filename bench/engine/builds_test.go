//go:build bench

package engine_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

// build is this test binary, made with some set of compiler flags, and the environment that it runs in.
type build struct {
	name, binary string
	env          []string
}

var (
	native  = build{name: "native build", binary: os.Args[0]}
	archive = build{name: "the archive's flags", binary: filepath.Join(os.Getenv("ENGINE_BUILDS"), "archive")}
	plain   = build{name: "go install's flags", binary: filepath.Join(os.Getenv("ENGINE_BUILDS"), "plain")}
)

func (b build) withAVX2Alone() build {
	b.name, b.env = b.name+", AVX2", []string{"GODEBUG=cpu.avx512f=off,cpu.avxvnni=off"}
	return b
}

func (b build) start(t *testing.T, path string) target {
	child := enginetest.StartChildOf(t, b.binary, b.env, "--model", path, "--threads", threads, "--context", "4096", "--sequences", "8")
	return target{url: child.AwaitURL(t), pids: []int{child.Process.Pid}}
}

// TestBuilds shows that the compiler's flags matter little, since the kernels are picked at run time.
func TestBuilds(t *testing.T) {
	for _, w := range []weights{small, wide} {
		t.Run(w.name, func(t *testing.T) {
			path, _ := w.convert(t)
			ours := native.start(t, path)
			prompts := newPrompts(t, enginetest.Connect(t, ours.url))
			report := newReport(w.name)
			defer report.print()
			times := report.measure(t,
				bestOf8(native.name, ours, prompts),
				bestOf8(archive.name, archive.start(t, path), prompts),
				bestOf8(plain.name, plain.start(t, path), prompts))
			report.compare("the archive against a native build", times[1], times[0], 1/1.1)
			report.compare("go install against a native build", times[2], times[0], 1/1.5)
		})
	}
}
