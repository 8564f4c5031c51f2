package measure

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

// queue is an engine that serves one request at a time, and refuses more than it has room for.
func queue(each time.Duration, room int64) Subject {
	slot := make(chan struct{}, 1)
	var waiting atomic.Int64
	return Subject{Reply: func(ctx context.Context, _ prompt.Conversation) (string, error) {
		defer waiting.Add(-1)
		if waiting.Add(1) > room {
			return "", fault.New(fault.Overloaded, "Full.").Retry(0)
		}
		select {
		case slot <- struct{}{}:
			defer func() { <-slot }()
			return "hi", takes(ctx, each)
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}}
}

func batchSizes(p record.Profile) (sizes []int) {
	for _, row := range p.Latencies {
		sizes = append(sizes, row.BatchSize)
	}
	return sizes
}

func TestProfileFindsAQueuesTrueThroughput(t *testing.T) {
	t.Parallel()
	for name, quiet := range map[string]func(context.Context, func(context.Context) error) error{"alone": nil, "interrupted": interrupting(1200 * time.Millisecond)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				s := queue(500*time.Millisecond, 100)
				s.Quiet = quiet
				reports := watchProgress(t, &s)
				p, err := Profile(t.Context(), s, ProfileOptions{})
				require.NoError(t, err)
				require.Equal(t, []int{1, 2, 3, 4, 6, 8, 12}, batchSizes(p))
				for _, row := range p.Latencies {
					require.InDelta(t, 0.5*float64(row.BatchSize), row.LatencyMean, 1e-9)
					require.InDelta(t, row.LatencyMean, row.LatencyP90, 1e-9)
					require.InDelta(t, 2, row.Throughput, 1e-9)
				}
				require.InDelta(t, 2, *p.ThroughputAtTarget, 1e-9)
				require.Equal(t, [2]int{140, 140}, (*reports)[len(*reports)-1])
			})
		})
	}
}

func TestProfileEnds(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		each     time.Duration
		room     int64
		options  ProfileOptions
		sizes    []int
		atTarget bool
	}{
		"at the maximum":      {time.Millisecond, 100, ProfileOptions{MaxConcurrency: 5}, []int{1, 2, 3, 4, 5}, false},
		"when overloaded":     {time.Millisecond, 4, ProfileOptions{}, []int{1, 2, 3, 4}, false},
		"slow from the start": {10 * time.Second, 100, ProfileOptions{}, []int{1}, false},
		"short budget":        {time.Second, 100, ProfileOptions{Budget: 30 * time.Second}, []int{1, 2, 3, 4}, true},
		"tiny budget":         {time.Second, 100, ProfileOptions{Budget: 1}, []int{1}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				p, err := Profile(t.Context(), queue(c.each, c.room), c.options)
				require.NoError(t, err)
				require.Equal(t, c.sizes, batchSizes(p))
				require.Equal(t, c.atTarget, p.ThroughputAtTarget != nil)
			})
		})
	}
}

func TestProfileFailsWhenNothingAnswers(t *testing.T) {
	t.Parallel()
	_, err := Profile(t.Context(), queue(0, 0), ProfileOptions{})
	require.True(t, fault.Is(err, fault.Overloaded))
}

func TestProfileNeverRepeatsABeginning(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var seen sync.Map
		s := Subject{Reply: func(ctx context.Context, c prompt.Conversation) (string, error) {
			_, repeated := seen.LoadOrStore(c.Memory, true)
			assert.False(t, repeated)
			assert.Equal(t, prompt.User, c.Messages[len(c.Messages)-1].Sender)
			return "", takes(ctx, time.Second)
		}}
		for range 2 {
			_, err := Profile(t.Context(), s, ProfileOptions{MaxConcurrency: 3})
			require.NoError(t, err)
		}
	})
}

func TestReferenceThroughputAtTarget(t *testing.T) {
	t.Parallel()
	var figures struct {
		Profile struct {
			Latencies []struct {
				BatchSize int     `json:"batch_size"`
				Mean      float64 `json:"latency_mean"`
			}
			Target     float64 `json:"target_seconds"`
			Throughput float64 `json:"throughput_at_target"`
		}
	}
	readReference(t, &figures)
	var rows []record.Latency
	for _, row := range figures.Profile.Latencies {
		rows = append(rows, record.Latency{BatchSize: row.BatchSize, LatencyMean: row.Mean})
	}
	require.InDelta(t, figures.Profile.Throughput, *throughputAt(rows, figures.Profile.Target), 0.005)
	require.Nil(t, throughputAt(rows, 1))
	require.Nil(t, throughputAt(rows, 6))
}
