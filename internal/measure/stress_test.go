package measure

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

var errEngine = errors.New("the engine died")

// stress runs a check whose requests take these times, and fail when there is none left.
func stress(t *testing.T, seconds ...float64) (result record.StressCheck, err error) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		result, err = StressCheck(t.Context(), Subject{
			Quiet: func(context.Context, func(context.Context) error) error { return errors.New("waited for quiet") },
			Reply: func(ctx context.Context, c prompt.Conversation) (string, error) {
				require.NoError(t, c.Validate(prompt.Limits{Messages: 3, Bytes: 200}))
				if len(seconds) == 0 {
					return "", errEngine
				}
				d := time.Duration(seconds[0] * float64(time.Second))
				seconds = seconds[1:]
				return "hi", takes(ctx, d)
			},
		})
	})
	return result, err
}

func TestStressCheck(t *testing.T) {
	t.Parallel()
	result, err := stress(t, 9, 1, 3, 2, 5)
	require.NoError(t, err)
	require.Equal(t, 5, result.Requests)
	require.Equal(t, []float64{9, 1, 3, 2, 5}, result.Seconds)
	require.Equal(t, 4.0, result.MeanSeconds)
	require.InDelta(t, 1.2, result.Percentiles[0].Seconds, 1e-9)
	require.InDelta(t, 8.84, result.Percentiles[11].Seconds, 1e-9)
}

func TestStressCheckStopsAtAFailure(t *testing.T) {
	t.Parallel()
	for _, seconds := range [][]float64{nil, {2}, {1, 3}} {
		result, err := stress(t, seconds...)
		require.ErrorIs(t, err, errEngine)
		require.Equal(t, len(seconds)+1, result.Requests)
		require.Equal(t, 1, result.Failures)
		require.Equal(t, seconds, result.Seconds)
	}
}

func TestStressCheckFailsOnlyIfAllRepliesAreEmpty(t *testing.T) {
	t.Parallel()
	filtered := fault.New(fault.FilteredReply, "A filter stopped it.").WithHint("Turn it off.")
	check := func(last string, failure error) (record.StressCheck, error) {
		calls := 0
		return StressCheck(t.Context(), Subject{Reply: func(context.Context, prompt.Conversation) (string, error) {
			calls++
			if calls == 5 {
				return last, nil
			}
			return "", failure
		}})
	}
	_, err := check("hi", filtered)
	require.NoError(t, err)
	result, err := check(" ", filtered)
	require.EqualError(t, err, "All 5 replies were empty. A filter stopped it. Turn it off.")
	require.Equal(t, []int{5, 5}, []int{result.Requests, result.Failures})
	_, err = check("", nil)
	require.True(t, fault.Is(err, fault.EmptyReply))
}

func TestReferenceStressPercentiles(t *testing.T) {
	t.Parallel()
	var figures struct {
		Stress struct {
			Latencies   []float64
			Percentiles map[string]float64
			Mean        float64
		}
	}
	readReference(t, &figures)
	result, err := stress(t, figures.Stress.Latencies...)
	require.NoError(t, err)
	require.InDelta(t, figures.Stress.Mean, result.MeanSeconds, 1e-8)
	require.Len(t, result.Percentiles, len(figures.Stress.Percentiles))
	for _, p := range result.Percentiles {
		require.InDelta(t, figures.Stress.Percentiles[strconv.Itoa(p.Percentile)], p.Seconds, 1e-8)
	}
}
