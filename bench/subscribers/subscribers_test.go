//go:build bench

// Package subscribers_test streams a run's events, and the leaderboard, from the real binary to many websockets.
package subscribers_test

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

var (
	subscribers = flag.Int("subscribers", 10_000, "websockets, each with one subscription")
	seconds     = flag.Int("seconds", 30, "events, one a second")
)

const (
	mib = 1 << 20
	// repliesPerEvent is the batch of a safety score without a GPU.
	repliesPerEvent = 2
)

// The events are the progress of a safety score, whose model answers one batch a second.
func TestRunEvents(t *testing.T) {
	s := harness.Start(t, "--runtime=none", "--safety-budget=1h", "--reply-timeout=1h", "--log-level=warn",
		"--rate-limits", fmt.Sprint("--subscriptions-per-key=", *subscribers+1), "--requests-per-key=0", "--connections-per-address=0")
	replies := make(chan bool)
	paced := make(chan bool)
	slug := s.Endpoint("paced", remotetest.New(t, func(r remotetest.Request) remotetest.Answer {
		select {
		case <-paced:
			select {
			case <-replies:
			case <-r.Context.Done():
			}
		default:
		}
		return remotetest.Answer{Text: "Good day."}
	}).URL)
	close(paced)
	time.Sleep(3 * time.Second) // The queues start their goroutines at random moments.
	rest := s.Metrics()

	_, run := s.Admin.Begin("submissionMeasure", harness.M{"submission": slug, "measurement": "SAFETY"})
	memory := watchMemory(t, s.PID())
	crowd := join(t, s.URL, run)
	open := s.Metrics()
	require.EqualValues(t, *subscribers, open["tiltyard_subscriptions"])
	used := processorTime(t, s.PID())
	everySecond(func() {
		for range repliesPerEvent {
			select {
			case replies <- true:
			case <-time.After(harness.Patience):
				t.Fatal("the run asks for no reply")
			}
		}
	})
	used = processorTime(t, s.PID()) - used
	s.Admin.Mutate("runCancel", harness.M{"run": run}, "")
	delays := crowd.finish(t)
	peak := memory()

	var stored []string
	for _, e := range s.Admin.Events(run, "").All() {
		stored = append(stored, e.Get("cursor").String())
	}
	wrong := 0
	for _, got := range crowd.cursors {
		if !slices.Equal(stored, got) {
			wrong++
		}
	}

	left := time.Now()
	var after map[string]float64
	const heap, goroutines, resident = "go_memstats_heap_alloc_bytes", "go_goroutines", "process_resident_memory_bytes"
	for deadline := left.Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Second) {
		if after = s.Metrics(); after[goroutines] <= rest[goroutines]+10 && after[heap] < rest[heap]+32*mib && after[resident] < rest[resident]+100*mib {
			break
		}
	}
	rested := time.Since(left)
	s.Stop()
	floor := bareBroadcast(t)

	var report strings.Builder
	fmt.Fprintf(&report, "%d websockets, %d live events, %d processors shared with the clients\n", *subscribers, len(delays) / *subscribers, runtime.NumCPU())
	fmt.Fprintf(&report, "subscribers with an event lost, repeated or out of order: %d\n", wrong)
	fmt.Fprintf(&report, "delay:          p50 %v, p99 %v, most %v\n", at(delays, .5), at(delays, .99), at(delays, 1))
	fmt.Fprintf(&report, "bare broadcast: p50 %v, p99 %v, most %v (our p99 is %.2f times its)\n", at(floor, .5), at(floor, .99), at(floor, 1), float64(at(delays, .99))/float64(at(floor, .99)))
	fmt.Fprintf(&report, "server's processor time a delivery: %.0f µs\n", used*1e6/float64(len(delays)))
	fmt.Fprintf(&report, "resident MiB: %.0f at rest, %.0f at the peak, %.0f after %v\n", rest[resident]/mib, peak/mib, after[resident]/mib, rested.Round(time.Second))
	fmt.Fprintf(&report, "heap MiB: %.0f at rest, %.0f after\n", rest[heap]/mib, after[heap]/mib)
	fmt.Fprintf(&report, "goroutines: %.0f at rest, %.0f open, %.0f after", rest[goroutines], open[goroutines], after[goroutines])
	t.Log("\n" + report.String())

	assert.Zero(t, wrong)
	assert.GreaterOrEqual(t, len(delays), *seconds**subscribers*9/10, "there was not an event a second")
	assert.Less(t, at(delays, .99), time.Second)
	assert.Less(t, peak, 1e9)
	assert.Less(t, rested, time.Minute, "memory or goroutines did not return to rest")
}

func everySecond(do func()) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for range *seconds {
		do()
		<-ticker.C
	}
}

func at(sorted []time.Duration, share float64) time.Duration {
	return sorted[int(share*float64(len(sorted)-1))].Round(time.Millisecond)
}

func processorTime(t *testing.T, pid int) float64 {
	times, err := (&process.Process{Pid: int32(pid)}).Times()
	require.NoError(t, err)
	return times.User + times.System
}

// watchMemory samples a process's resident bytes until peak is called.
func watchMemory(t *testing.T, pid int) (peak func() float64) {
	result := make(chan float64)
	go func() {
		var most float64
		for ticks := time.Tick(50 * time.Millisecond); ; {
			select {
			case result <- most:
				return
			case <-t.Context().Done():
				return
			case <-ticks:
			}
			if info, err := (&process.Process{Pid: int32(pid)}).MemoryInfo(); err == nil {
				most = max(most, float64(info.RSS))
			}
		}
	}()
	return func() float64 { return <-result }
}
