//go:build bench

package engine_test

import (
	"os/exec"
	"testing"

	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

// TestBusy shows what a program that keeps one processor busy costs an engine that was given them all.
func TestBusy(t *testing.T) {
	path, _ := medium.convert(t)
	for _, b := range []build{native, native.withAVX2Alone()} {
		t.Run(b.name, func(t *testing.T) {
			ours := b.start(t, path)
			alone := bestOf8("alone", ours, newPrompts(t, enginetest.Connect(t, ours.url)))
			beside := load{name: "the same beside a busy process", target: ours, run: func() error {
				busy := exec.CommandContext(t.Context(), "sh", "-c", "while :; do :; done")
				if err := busy.Start(); err != nil {
					return err
				}
				defer func() {
					_ = busy.Process.Kill()
					_ = busy.Wait()
				}()
				return alone.run()
			}}
			report := newReport(medium.name + ", " + b.name)
			defer report.print()
			times := report.measure(t, alone, beside)
			report.compare("beside a busy process against alone", times[1], times[0], 1/2.0)
		})
	}
}
