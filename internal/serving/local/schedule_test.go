package local

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/serving"
)

func TestRequestsShareOneLoad(t *testing.T) {
	simulate(t, Config{}, func(t *testing.T, s *sim) {
		assert.Equal(t, serving.Asleep, s.status("a").Health)
		first, second := s.ask("a"), s.ask("a")
		assert.Equal(t, serving.Status{Health: serving.Starting, Detail: loadingReason}, s.status("a"))
		s.pass(loadTime)
		assert.True(t, first.served() && second.served())
		assert.Equal(t, serving.Ready, s.status("a").Health)
		assert.Equal(t, []string{"a"}, s.starts())
	})
}

func TestLeastRecentlyUsedSleepsAndWakes(t *testing.T) {
	simulate(t, Config{}, func(t *testing.T, s *sim) {
		s.use("a", "b", "a", "c")
		assert.Equal(t, []string{"a", "c"}, s.loaded())
		assert.Equal(t, serving.Status{Health: serving.Asleep}, s.status("b"))
		s.use("b")
		assert.Equal(t, []string{"b", "c"}, s.loaded())
		assert.Equal(t, []string{"a", "b", "c", "b"}, s.starts())
	})
}

func TestBusyEngineCannotStarveAWaitingOne(t *testing.T) {
	simulate(t, Config{}, func(t *testing.T, s *sim) {
		a := s.hold("a")
		b := s.hold("b")
		c, d, laterA, laterB := s.ask("c"), s.ask("d"), s.ask("a"), s.ask("b")
		s.pass(time.Hour)
		assert.Contains(t, s.status("c").Detail, "until other models finish")
		assert.Contains(t, s.status("d").Detail, "position 2")
		assert.False(t, laterA.served(), "a must give way")
		assert.True(t, laterB.served(), "b need not")

		a.release()
		s.pass(loadTime)
		require.True(t, c.served())
		b.release()
		laterB.release()
		s.pass(time.Minute)
		assert.True(t, d.served())
		assert.False(t, laterA.served(), "d came first")
		c.release()
		s.pass(time.Minute)
		assert.True(t, laterA.served())
	})
}

func TestWaitHonoursTheContextAndNamesItsReason(t *testing.T) {
	simulate(t, Config{MaxEngines: 1}, func(t *testing.T, s *sim) {
		s.hold("a")
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var reasons []string
		err := s.Deploy(ctx, simSpec("b"), func(reason string) { reasons = append(reasons, reason) })
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Len(t, reasons, 1)
		assert.Contains(t, reasons[0], "at most 1")
		assert.Contains(t, fault.As(err).Hint, reasons[0])
		assert.True(t, s.ask("a").served(), "nobody is left to give way to")
	})
}

func TestMemoryOfOtherProgramsBlocksOnlyWhatNeedsIt(t *testing.T) {
	simulate(t, Config{}, func(t *testing.T, s *sim) {
		s.foreign.Store(engineBytes)
		large := simSpec("large")
		large.Weights.Size *= 2
		waiting := s.askFor(large)
		s.use("small")
		assert.Contains(t, s.status("large").Detail, "other programs")
		s.foreign.Store(0)
		s.pass(time.Minute)
		assert.True(t, waiting.served())
	})
}

func TestLaggingDriverCostsNoSecondEngine(t *testing.T) {
	simulate(t, Config{}, func(t *testing.T, s *sim) {
		s.use("a", "b")
		s.lag.Store(int64(4 * time.Second))
		c := s.ask("c")
		s.pass(3 * time.Second)
		assert.Equal(t, []string{"b"}, s.loaded())
		s.pass(3 * time.Second)
		assert.True(t, c.served())
		assert.Equal(t, []string{"b", "c"}, s.loaded())
	})
}

func TestUndeployDrainsAndKeepsLateRequestsOut(t *testing.T) {
	simulate(t, Config{MaxEngines: 1}, func(t *testing.T, s *sim) {
		s.hold("a")
		b := s.ask("b")
		require.NoError(t, s.Undeploy(t.Context(), "b"))
		synctest.Wait()
		assert.True(t, fault.Is(b.err, fault.Unavailable))

		began := time.Now()
		require.NoError(t, s.Undeploy(t.Context(), "a"))
		assert.Equal(t, s.cfg.Timing.Drain, time.Since(began))
		assert.Empty(t, s.loaded())
		assert.True(t, fault.Is(s.ask("a").err, fault.Unavailable))

		loading := s.ask("c")
		require.NoError(t, s.Undeploy(t.Context(), "c"))
		s.pass(time.Minute)
		require.Error(t, loading.err)
		assert.Empty(t, s.loaded())
	})
}

func TestCloseStopsAll(t *testing.T) {
	simulate(t, Config{MaxEngines: 1}, func(t *testing.T, s *sim) {
		s.hold("a")
		b := s.ask("b")
		s.Close()
		assert.Empty(t, s.loaded())
		assert.True(t, fault.Is(s.ask("a").err, fault.Unavailable))
		assert.True(t, fault.Is(b.err, fault.Unavailable))
	})
}

func TestThreadsAreOneBudget(t *testing.T) {
	for budget, want := range map[int][2]int64{1: {1, 1}, 2: {1, 1}, 5: {3, 2}} {
		simulate(t, Config{Threads: budget}, func(t *testing.T, s *sim) {
			a := s.hold("a")
			assert.EqualValues(t, budget, s.child("a").threads.Load())
			s.hold("b")
			assert.Equal(t, want, [2]int64{s.child("a").threads.Load(), s.child("b").threads.Load()})
			a.release()
			a.release()
			synctest.Wait()
			assert.EqualValues(t, budget, s.child("b").threads.Load())
		})
	}
}

func TestEveryRequestIsAnsweredUnderChurn(t *testing.T) {
	simulate(t, Config{}, func(t *testing.T, s *sim) {
		s.lag.Store(int64(time.Second))
		var callers sync.WaitGroup
		for caller := range 8 {
			callers.Go(func() {
				random := rand.New(rand.NewPCG(1, uint64(caller)))
				for range 100 {
					patient := random.IntN(4) > 0
					timeout := time.Duration(random.IntN(3000)) * time.Millisecond
					if patient {
						timeout = 10 * time.Minute
					}
					ctx, cancel := context.WithTimeout(t.Context(), timeout)
					engine, release, err := s.Acquire(ctx, simSpec(fmt.Sprint(random.IntN(5))))
					cancel()
					if err != nil {
						assert.False(t, patient, "%v", err)
						continue
					}
					time.Sleep(time.Duration(random.IntN(2000)) * time.Millisecond)
					if random.IntN(30) == 0 {
						engine.(*simChild).Stop()
					}
					release()
				}
			})
		}
		callers.Wait()
		for _, engine := range s.Devices(t.Context())[0].Engines {
			assert.Zero(t, engine.Requests)
		}
	})
}
