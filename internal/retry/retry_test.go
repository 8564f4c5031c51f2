package retry_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/retry"
)

var busy = fault.New(fault.Overloaded, "Busy.")

func policy() retry.Policy {
	return retry.Policy{Attempts: 5, FirstDelay: time.Second, MaxDelay: 4 * time.Second, MaxWait: time.Minute}
}

func TestAfter(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		in := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }
		for value, want := range map[string]time.Duration{
			"": 0, "soon": 0, "-3": 0, "NaN": 0, "7": 7 * time.Second, "0.5": time.Second / 2, "1e30": time.Hour,
			in(time.Minute): time.Minute, in(-time.Minute): 0, in(48 * time.Hour): time.Hour,
		} {
			require.Equal(t, want, retry.After(http.Header{"Retry-After": {value}}), value)
		}
	})
}

func TestDoWaitsLongerEachTimeAndGivesUp(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		err     error
		timeout time.Duration
		waits   []float64
	}{
		"transient":         {busy.Retry(0), time.Hour, []float64{1, 2, 4, 4}},
		"as asked":          {busy.Retry(3 * time.Second), time.Hour, []float64{3, 3, 4, 4}},
		"asks for too long": {busy.Retry(2 * time.Minute), time.Hour, nil},
		"past the deadline": {busy.Retry(0), 5 * time.Second, []float64{1, 2}},
		"lasting":           {busy, time.Hour, nil},
		"internal":          {errors.New("broken"), time.Hour, nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
			defer cancel()
			var waits []float64
			p, calls := policy(), 0
			p.OnWait = func(_ error, wait time.Duration) { waits = append(waits, wait.Seconds()) }
			_, err := retry.Do(ctx, p, func() (int, error) {
				calls++
				return 0, c.err
			})
			require.Same(t, c.err, err, name)
			require.Equal(t, c.waits, waits, name)
			require.Equal(t, len(waits)+1, calls, name)
		})
	}
}

func TestResetForgetsFailuresAndCancelEndsAWait(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		retrier, start := policy().Start(), time.Now()
		for range 10 {
			require.NoError(t, retrier.Wait(ctx, busy.Retry(0)))
			retrier.Reset()
		}
		require.Equal(t, 10*time.Second, time.Since(start))
		time.AfterFunc(time.Millisecond, cancel)
		require.ErrorIs(t, retrier.Wait(ctx, busy.Retry(0)), context.Canceled)
	})
}
