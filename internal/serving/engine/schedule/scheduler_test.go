package schedule

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func roomy() Limits { return Limits{Cells: 1000, Lanes: 8, SequenceIDs: 32, BatchTokens: 64, Queue: 8} }

// rig drives a scheduler by hand, a step at a time.
type rig struct {
	*Scheduler
	fake *fakeBackend
}

func setup(limits Limits) rig {
	fake := &fakeBackend{limits: limits, sequences: map[int][]*int32{}}
	return rig{New(fake, limits), fake}
}

func (r rig) submit(ctx context.Context, job Job) *task {
	t := &task{Job: job, ctx: ctx, done: make(chan struct{})}
	t.err = r.enqueue(t)
	return t
}

func (r rig) turn() {
	r.admit()
	r.step()
	r.retire()
}

// run submits the jobs together, and returns when all work is done.
func (r rig) run(t require.TestingT, jobs ...Job) (usages []Usage) {
	var tasks []*task
	for _, job := range jobs {
		tasks = append(tasks, r.submit(context.Background(), job))
	}
	for turns := 0; r.Pending() > 0; turns++ {
		require.Less(t, turns, 10000, "the scheduler is stuck")
		r.turn()
	}
	for _, task := range tasks {
		require.NoError(t, task.err)
		usages = append(usages, task.usage)
	}
	return usages
}

func TestCandidatesShareOnePassAndLeaveWhenDone(t *testing.T) {
	r := setup(roomy())
	r.run(t, completion(repeat(9, 100), 1, 3, 0, 2))
	assert.Equal(t, []int{64, 36, 3, 2, 1}, r.fake.batchSizes())
}

func TestCandidatesBeyondTheLanesTakeTurns(t *testing.T) {
	limits := roomy()
	limits.Lanes = 2
	r := setup(limits)
	r.run(t, completion(repeat(9, 10), 1, 3, 1, 1, 1))
	assert.Equal(t, []int{10, 2, 2, 2, 1}, r.fake.batchSizes())
}

func TestALateJobJoinsTheRunningBatch(t *testing.T) {
	r := setup(roomy())
	r.submit(t.Context(), completion(repeat(8, 5), 4))
	r.turn()
	r.run(t, completion(repeat(9, 70), 1))
	assert.Equal(t, []int{5, 1 + 63, 1 + 7, 1 + 1, 1}, r.fake.batchSizes())
}

func TestTheNextTurnReusesPromptAndReply(t *testing.T) {
	r := setup(roomy())
	r.run(t, completion(repeat(9, 50), 4))
	next := slices.Concat(repeat(9, 50), repeat(0, 4), repeat(7, 6))
	assert.Equal(t, []Usage{{Reused: 54}}, r.run(t, completion(next, 2, 2)))
	assert.Equal(t, []Usage{{Reused: 59}}, r.run(t, completion(next, 0)), "the last token is decoded for its output")
	assert.Len(t, r.cache.idle, 1)

	r.fake.forgetful = true
	assert.Equal(t, []Usage{{Reused: 0}}, r.run(t, completion(next, 0)))
}

func TestTheLeastRecentlyUsedConversationIsEvicted(t *testing.T) {
	limits := roomy()
	limits.Cells = 100
	r := setup(limits)
	reused := func(conversation int32) int { return r.run(t, completion(repeat(conversation, 40), 0))[0].Reused }
	assert.Equal(t, []int{0, 0, 39, 0, 39, 0}, []int{reused(1), reused(2), reused(1), reused(3), reused(1), reused(2)})
}

func TestEqualPromptsAtOnceAreDecodedOnce(t *testing.T) {
	r := setup(roomy())
	assert.Equal(t, []Usage{{}, {Reused: 49}}, r.run(t, completion(repeat(9, 50), 3), completion(repeat(9, 50), 3)))
}

func TestInputsShareTheirPrefix(t *testing.T) {
	r := setup(roomy())
	r.run(t, scoring(repeat(9, 50), repeat(1, 3), repeat(2, 70)))
	assert.Equal(t, []int{50, 64, 9}, r.fake.batchSizes())
}

func TestAnEncoderTakesInputsWholeAndKeepsNothing(t *testing.T) {
	limits := roomy()
	limits.Encoder = true
	r := setup(limits)
	r.run(t, scoring(nil, repeat(1, 40), repeat(2, 40), repeat(3, 20)), scoring(nil, repeat(1, 64)))
	assert.Equal(t, []int{60, 40, 64}, r.fake.batchSizes())
	assert.True(t, r.fake.batches[0][40].Output)
	assert.Zero(t, r.fake.cells())
}

func TestAFailedStepFailsOnlyItsJobs(t *testing.T) {
	r, broken := setup(roomy()), errors.New("broken")
	r.fake.before = func(step int) error { return map[int]error{1: broken}[step] }
	failed := r.submit(t.Context(), completion(repeat(8, 5), 3, 3))
	r.turn()
	r.turn()
	require.ErrorIs(t, failed.err, broken)
	assert.Zero(t, r.fake.cells())
	r.run(t, completion(repeat(8, 5), 3, 3))
}

func TestAnyMixOfJobsGetsRightOutputsWithinTheLimits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		between := func(low, high int) int { return rapid.IntRange(low, high).Draw(t, "") }
		tokens := func(low, high int) []int32 { return rapid.SliceOfN(rapid.Int32Range(0, 1), low, high).Draw(t, "") }
		limits := Limits{Cells: between(56, 150), Lanes: between(1, 5), BatchTokens: between(5, 40), Queue: 100}
		limits.SequenceIDs = 2*limits.Lanes + between(0, 3)
		r := setup(limits)
		var tasks []*task
		var cancels []context.CancelFunc
		for range between(1, 25) {
			prefix := slices.Concat(repeat(1, between(0, 40)), tokens(0, 7))
			job := completion(append(prefix, 0), rapid.SliceOfN(rapid.IntRange(0, 8), 1, 7).Draw(t, "")...)
			if between(0, 2) == 0 {
				job = scoring(prefix, [][]int32{tokens(1, 8), tokens(1, 8), tokens(1, 8)}[between(0, 2):]...)
			}
			ctx, cancel := context.WithCancel(context.Background())
			tasks, cancels = append(tasks, r.submit(ctx, job)), append(cancels, cancel)
			if between(0, 3) == 3 {
				cancels[between(0, len(cancels)-1)]()
			}
			for range between(0, 4) {
				r.turn()
				require.Equal(t, r.fake.cells(), r.cache.used)
			}
		}
		r.run(t)

		for _, task := range tasks {
			if task.err != nil {
				require.ErrorIs(t, task.err, task.ctx.Err())
				continue
			}
			for _, branch := range task.Branches {
				require.True(t, branch.(*script).done)
			}
		}
		require.Len(t, r.cache.freeIDs, limits.SequenceIDs-len(r.cache.idle))
	})
}

func TestRefusalsCancellationAndStalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits := roomy()
		limits.Queue = 1
		r, gate := setup(limits), make(chan struct{})
		r.fake.before = func(int) error { <-gate; return nil }
		serving, stop := context.WithCancel(t.Context())
		go r.Run(serving)
		start := func(ctx context.Context, job Job) <-chan error {
			result := make(chan error, 1)
			go func() { _, err := r.Do(ctx, job); result <- err }()
			synctest.Wait()
			return result
		}
		long := func() Job { return completion(repeat(1, 5), 500) }

		time.Sleep(time.Hour)
		assert.Zero(t, r.Stalled(), "an idle scheduler is not stalled")
		require.ErrorIs(t, <-start(t.Context(), completion(repeat(1, 501), 500)), ErrTooLarge)

		first, cancelFirst := context.WithCancel(t.Context())
		second, cancelSecond := context.WithCancel(t.Context())
		running, queued := start(first, long()), start(second, long())
		require.ErrorIs(t, <-start(t.Context(), long()), ErrQueueFull)
		time.Sleep(time.Minute)
		assert.Equal(t, time.Minute, r.Stalled())

		cancelSecond()
		require.ErrorIs(t, <-queued, context.Canceled, "a queued job leaves without waiting for the step")
		cancelFirst()
		gate <- struct{}{}
		require.ErrorIs(t, <-running, context.Canceled)
		assert.Len(t, r.fake.batches, 1)

		last := start(t.Context(), long())
		stop()
		close(gate)
		require.ErrorIs(t, <-last, ErrStopped)
		require.ErrorIs(t, <-start(t.Context(), long()), ErrStopped)
	})
}
