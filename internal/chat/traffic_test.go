package chat

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// busyFor returns work of that length, which notes when it starts.
func busyFor(road *traffic, d time.Duration, asksEngine bool, starts *[]time.Duration) func(context.Context) error {
	origin := time.Now()
	return func(ctx context.Context) error {
		*starts = append(*starts, time.Since(origin))
		if asksEngine {
			road.allowInterrupt(ctx)
		}
		sleep(ctx, d)
		return ctx.Err()
	}
}

func TestBackgroundWorkGivesWayUnlessItIsPaidFor(t *testing.T) {
	for name, c := range map[string]struct {
		paid, asksEngine bool
		want             []time.Duration
	}{
		"an engine's reply stops for the chat": {false, true, []time.Duration{0, 2 * time.Second}},
		"a provider's reply goes on":           {true, true, []time.Duration{0}},
		"a judge goes on":                      {false, false, []time.Duration{0}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var road traffic
				var starts []time.Duration
				defer road.enter("another engine")()
				time.AfterFunc(time.Second, func() { time.AfterFunc(time.Second, road.enter("engine")) })
				waits := 0
				err := road.run(t.Context(), &unit{lanes: []string{"engine"}, paid: c.paid}, busyFor(&road, 4*time.Second, c.asksEngine, &starts), func() { waits++ })
				require.NoError(t, err)
				assert.Equal(t, c.want, starts)
				assert.Equal(t, len(starts)-1, waits)
				assert.Empty(t, road.units)
			})
		})
	}
}

func TestBackgroundWorkGetsHalfOfTheTimeUnderEndlessChat(t *testing.T) {
	for _, length := range []time.Duration{100 * time.Millisecond, 1500 * time.Millisecond, 10 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			var road traffic
			var starts []time.Duration
			defer road.enter("engine")()
			work, start := busyFor(&road, length, true, &starts), time.Now()
			for range 100 {
				require.NoError(t, road.run(t.Context(), &unit{lanes: []string{"engine"}}, work, func() {}))
			}
			assert.Len(t, starts, 100, "none was thrown away")
			assert.InDelta(t, 0.5, 100*length.Seconds()/time.Since(start).Seconds(), 0.02, "units of %s", length)
		})
	}
}
