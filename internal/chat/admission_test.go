package chat

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
)

const testTimeout = time.Minute

// A simulatedModel returns when it has made a reply, or when the context ends.
type simulatedModel func(context.Context)

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

func allAtOnce(each time.Duration) simulatedModel {
	return func(ctx context.Context) { sleep(ctx, each) }
}

func oneAtATime(each time.Duration) simulatedModel {
	slot := make(chan struct{}, 1)
	return func(ctx context.Context) {
		select {
		case slot <- struct{}{}:
			sleep(ctx, each)
			<-slot
		case <-ctx.Done():
		}
	}
}

// timeSliced divides itself among all its replies, as a CPU does.
func timeSliced(each time.Duration) simulatedModel {
	var running atomic.Int64
	return func(ctx context.Context) {
		running.Add(1)
		defer running.Add(-1)
		for range 50 {
			sleep(ctx, each/50*time.Duration(running.Load()))
		}
	}
}

func ask(ctx context.Context, a *admission, r request, model simulatedModel) (waited time.Duration, err error) {
	timed, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	place, err := a.enter(ctx, r)
	if err != nil {
		return 0, err
	}
	model(timed)
	if timed.Err() != nil {
		err = fault.New(fault.Timeout, "Too slow.")
	}
	return a.leave(place, err, 0), err
}

// flood counts the outcomes of 40 clients that ask again and again for 20 minutes.
func flood(t *testing.T, r request, model simulatedModel) map[fault.Code]int {
	var (
		a       admission
		clients sync.WaitGroup
		mu      sync.Mutex
	)
	outcomes, end := map[fault.Code]int{}, time.Now().Add(20*time.Minute)
	for range 40 {
		clients.Go(func() {
			for time.Now().Before(end) {
				waited, err := ask(t.Context(), &a, r, model)
				code := fault.Code("OK")
				if f := fault.As(err); f != nil {
					code = f.Code
					time.Sleep(f.RetryAfter)
				}
				if code == fault.Timeout {
					assert.Greater(t, waited, r.timeout/10, "a timeout under load is known as one of waiting")
				}
				mu.Lock()
				outcomes[code]++
				mu.Unlock()
			}
		})
	}
	clients.Wait()
	return outcomes
}

func TestFortyClientsOnASlowModelGetMostOfWhatItCanMake(t *testing.T) {
	const each, canMake = 5 * time.Second, 240
	cpu, endpoint := [2]int{1, 4}, [2]int{16, 1024}
	for name, c := range map[string]struct {
		model      func(time.Duration) simulatedModel
		coldLimits [2]int
		expected   time.Duration
		timeouts   int
	}{
		"cpu":                             {timeSliced, cpu, each, 0},
		"cpu, whose last model was quick": {timeSliced, cpu, time.Millisecond, 0},
		"endpoint with a queue":           {oneAtATime, endpoint, each, 16},
		"endpoint that slows down":        {timeSliced, endpoint, each, 16},
		"endpoint that was quick":         {timeSliced, endpoint, time.Millisecond, 80},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				got := flood(t, request{timeout: testTimeout, coldLimits: c.coldLimits, expected: c.expected}, c.model(each))
				t.Log(got)
				assert.Greater(t, got["OK"], canMake*85/100)
				assert.Positive(t, got[fault.Overloaded])
				assert.LessOrEqual(t, got[fault.Timeout], c.timeouts, "only until it has learned the limit")
			})
		})
	}
}

func TestAProviderWithRoomForAllIsNotHeldBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const each = 5 * time.Second
		got := flood(t, request{timeout: testTimeout, coldLimits: [2]int{16, 1024}, expected: each}, allAtOnce(each))
		assert.Len(t, got, 1, "none is shed: %v", got)
		assert.Greater(t, got["OK"], 40*240*99/100)
	})
}

func TestALaneQueuesAFewAndShedsTheRestAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a admission
		r := request{speaker: "flooded", timeout: testTimeout, coldLimits: [2]int{1, 1}, expected: 10 * time.Second}
		first, err := a.enter(t.Context(), r)
		require.NoError(t, err)
		queued := make(chan error)
		go func() {
			_, err := a.enter(t.Context(), r)
			queued <- err
		}()
		synctest.Wait()

		start := time.Now()
		_, err = a.enter(t.Context(), r)
		assert.Equal(t, fault.Overloaded, fault.As(err).Code)
		assert.Equal(t, 20*time.Second, fault.As(err).RetryAfter)

		other, own := r, r
		other.speaker, own.exempt = "other", true
		for _, r := range []request{other, own} {
			place, err := a.enter(t.Context(), r)
			require.NoError(t, err, "neither another model nor the server's own reply is shut out")
			a.leave(place, context.Canceled, 0)
		}
		assert.Zero(t, time.Since(start))

		assert.Equal(t, fault.Overloaded, fault.As(<-queued).Code)
		assert.Equal(t, testTimeout/4, time.Since(start))
		assert.Zero(t, a.leave(first, nil, 0), "it had the model to itself")
		assert.Empty(t, a.lanes[""].live)
		assert.Empty(t, a.lanes[""].waiting)
	})
}

func TestWakingAnEngineIsWaitingAndNoSignOfLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a admission
		r := request{timeout: testTimeout, coldLimits: [2]int{4, 4}}
		first, _ := a.enter(t.Context(), r)
		_, _ = a.enter(t.Context(), r)
		time.Sleep(testTimeout)
		assert.GreaterOrEqual(t, a.leave(first, fault.New(fault.Timeout, "Too slow."), 55*time.Second), 55*time.Second)
		assert.Equal(t, 4, a.lanes[""].limit)
	})
}
