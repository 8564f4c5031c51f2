//go:build bench

package engine_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/require"
)

var rounds = flag.Int("rounds", 3, "turns of each load; its median counts")

// load is work to time. before, if set, runs untimed ahead of each round.
type load struct {
	name        string
	target      target
	before, run func() error
}

// timing is in seconds. cpu is that of the engine's process.
type timing struct{ wall, cpu float64 }

func (l load) time(t *testing.T) timing {
	if l.before != nil {
		require.NoError(t, l.before())
	}
	cpuBefore, err := l.target.cpuSeconds()
	require.NoError(t, err)
	start := time.Now()
	require.NoError(t, l.run(), l.name)
	wall := time.Since(start).Seconds()
	cpuAfter, err := l.target.cpuSeconds()
	require.NoError(t, err)
	return timing{wall, cpuAfter - cpuBefore}
}

type report struct {
	title           string
	figures, ratios strings.Builder
}

func newReport(title string) *report {
	return &report{title: fmt.Sprintf("%s, threads: %s, medians of %d rounds", title, threads, *rounds)}
}

// measure returns each load's medians. The loads take turns, so that other work on the machine hits all alike.
func (r *report) measure(t *testing.T, loads ...load) []timing {
	walls, cpus := make([][]float64, len(loads)), make([][]float64, len(loads))
	for range *rounds {
		for i, l := range loads {
			took := l.time(t)
			walls[i], cpus[i] = append(walls[i], took.wall), append(cpus[i], took.cpu)
		}
	}
	medians := make([]timing, len(loads))
	for i, l := range loads {
		medians[i] = timing{median(walls[i]), median(cpus[i])}
		fmt.Fprintf(&r.figures, "%s\t%.2f\t%.2f\n", l.name, medians[i].wall, medians[i].cpu)
	}
	return medians
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// compare records how many times as fast as other ours is.
func (r *report) compare(name string, ours, other timing, atLeast float64) {
	ratio, verdict := other.wall/ours.wall, "met"
	if ratio < atLeast {
		verdict = "MISSED"
	}
	fmt.Fprintf(&r.ratios, "%s\t%.2f\t%.2f\t%.2f\t%s\n", name, ratio, other.cpu/ours.cpu, atLeast, verdict)
}

func (r *report) print() {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s\n\nload\twall s\tCPU s\n%s\ntimes as fast\twall\tCPU\ttarget\t\n%s\n", r.title, &r.figures, &r.ratios)
	_ = table.Flush()
}
