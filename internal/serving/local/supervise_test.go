package local

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/serving"
)

func TestCrashesAreRestartedWithGrowingBackoff(t *testing.T) {
	simulate(t, Config{Timing: Timing{Backoff: time.Second}}, func(t *testing.T, s *sim) {
		s.use("a")
		crash := func(backoff time.Duration) {
			s.child("a").Stop()
			s.pass(backoff - time.Millisecond)
			assert.Equal(t, serving.Unhealthy, s.status("a").Health)
			assert.Equal(t, "crashed", s.status("a").Detail)
			s.pass(time.Millisecond + loadTime)
			require.Equal(t, serving.Ready, s.status("a").Health)
		}
		for _, seconds := range []time.Duration{1, 2, 4, 8, 16, 30, 30} {
			crash(seconds * time.Second)
		}
		s.pass(stableAfter)
		crash(time.Second)
		assert.Equal(t, 8, s.status("a").Restarts)
	})
}

func TestHangIsToldApartFromOneMissedCheck(t *testing.T) {
	simulate(t, Config{}, func(t *testing.T, s *sim) {
		check := s.cfg.Timing.HealthInterval + s.cfg.Timing.HealthTimeout
		s.use("a")
		s.child("a").hung.Store(true)
		s.pass(check)
		assert.Equal(t, serving.Unhealthy, s.status("a").Health)
		s.child("a").hung.Store(false)
		s.pass(check)
		assert.Equal(t, serving.Ready, s.status("a").Health)
		assert.Len(t, s.starts(), 1)

		s.child("a").hung.Store(true)
		s.pass(check)
		request := s.ask("a")
		assert.False(t, request.served(), "a request is not handed to an engine that may hang")
		s.pass(hungAfter * check)
		assert.True(t, request.served())
		assert.Equal(t, 1, s.status("a").Restarts)
	})
}

func TestFailedStartFailsFastUntilItsNextTry(t *testing.T) {
	simulate(t, Config{}, func(t *testing.T, s *sim) {
		s.broken.Store(fault.New(fault.EngineFailed, "bad tensor"))
		require.ErrorContains(t, s.Deploy(t.Context(), simSpec("a"), nil), "bad tensor")
		assert.Equal(t, s.cfg.Timing.Backoff, fault.As(s.ask("a").err).RetryAfter)
		s.pass(time.Hour)
		assert.Equal(t, serving.Status{Health: serving.Unhealthy, Detail: "bad tensor"}, s.status("a"))
		assert.Len(t, s.starts(), 1)
		assert.Zero(t, s.Devices(t.Context())[0].Reserved)

		s.broken.Store(nil)
		s.use("a")
		assert.Zero(t, s.status("a").Restarts)
	})
}

func TestRestartOutlastsPassingFailures(t *testing.T) {
	simulate(t, Config{}, func(t *testing.T, s *sim) {
		s.use("a")
		s.broken.Store(fault.New(fault.EngineFailed, "out of memory").Retry(0))
		s.child("a").Stop()
		s.pass(time.Minute)
		s.broken.Store(nil)
		s.pass(time.Minute)
		assert.Equal(t, serving.Ready, s.status("a").Health)
		assert.Equal(t, 1, s.status("a").Restarts)
	})
}

func TestRestartUnloadsNoOtherEngine(t *testing.T) {
	simulate(t, Config{MaxEngines: 1}, func(t *testing.T, s *sim) {
		s.use("a")
		s.child("a").Stop()
		s.use("b")
		s.pass(time.Minute)
		assert.Equal(t, []string{"b"}, s.loaded())
		assert.Equal(t, serving.Asleep, s.status("a").Health)
	})
}
