package periodic_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/internal/periodic"
)

func TestRunCallsAfterEachIntervalUntilTheContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 150*time.Second)
		defer cancel()
		start := time.Now()
		var calls []time.Duration

		periodic.Run(ctx, time.Minute, func() { calls = append(calls, time.Since(start)) })

		assert.Equal(t, []time.Duration{time.Minute, 2 * time.Minute}, calls)
	})
}
