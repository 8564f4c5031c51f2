package submission_test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/statuschange"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/submission/submissiontest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func newService(t *testing.T) *submissiontest.Service {
	t.Parallel()
	return submissiontest.New(t, storetest.Open(t))
}

// race calls a verb 8 times at once. It returns the runs that the calls got, and counts their refusals by code.
func race(t *testing.T, verb func() (submission.Started, error)) (runs map[string]int, refusals map[fault.Code]int) {
	runs, refusals = map[string]int{}, map[fault.Code]int{}
	var mu sync.Mutex
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() {
			started, err := verb()
			mu.Lock()
			defer mu.Unlock()
			if f := fault.As(err); f != nil {
				refusals[f.Code]++
			} else if assert.NoError(t, err) {
				runs[started.Run.ID]++
			}
		})
	}
	calls.Wait()
	return runs, refusals
}

// finish ends a run as its worker would, with fn in the same transaction.
func finish(t *testing.T, s *submissiontest.Service, r *ent.PipelineRun, fn func(context.Context, *store.Tx) error) {
	lease, err := s.Runs.Claim(s.Owner, run.Args{RunID: r.ID, Fence: s.Run(r.ID).Fence})
	require.NoError(t, err)
	require.NoError(t, lease.Write(s.Owner, func(ctx context.Context, tx *store.Tx, journal *run.Journal) error {
		journal.Finish(pipelinerun.StatusSUCCEEDED, "")
		return fn(ctx, tx)
	}))
}

func submitAndDeploy(t *testing.T, s *submissiontest.Service) *ent.Submission {
	started := s.Submit()
	finish(t, s, started.Run, func(ctx context.Context, tx *store.Tx) error {
		return submission.Move(ctx, tx, started.Submission.ID, deployed, submission.Cause{Reason: statuschange.ReasonPipeline})
	})
	return started.Submission
}

func TestSimultaneousSubmitsGetTheirOwnVersionsAndKeepToTheQuota(t *testing.T) {
	s := newService(t)
	runs, refusals := race(t, func() (submission.Started, error) { return s.Create(s.Owner, submissiontest.Input()) })
	assert.Len(t, runs, submissiontest.MaxLive)
	assert.Equal(t, map[fault.Code]int{fault.QuotaExceeded: 8 - submissiontest.MaxLive}, refusals)
	assert.Equal(t, []string{"acme-tiny_v1", "acme-tiny_v2", "acme-tiny_v3", "acme-tiny_v4"},
		s.DB.Read.Submission.Query().Order(entsub.BySlug()).Select(entsub.FieldSlug).StringsX(s.Owner))
	assert.Equal(t, 1, s.DB.Read.Artifact.Query().CountX(viewer.System(s.Owner)))
}

func TestSimultaneousRepeatsOfASubmitMakeOneSubmission(t *testing.T) {
	s := newService(t)
	// The repeats compete for the last place, and none may be told that it is taken.
	for range submissiontest.MaxLive - 1 {
		s.Submit()
	}
	in := submissiontest.Input()
	in.IdempotencyKey = new("once")
	runs, refusals := race(t, func() (submission.Started, error) { return s.Create(s.Owner, in) })
	assert.Len(t, runs, 1)
	assert.Empty(t, refusals)
	assert.Equal(t, submissiontest.MaxLive, s.DB.Read.Submission.Query().CountX(s.Owner))
}

func TestOneOfSimultaneousCancelsAndRetriesWins(t *testing.T) {
	s := newService(t)
	first := s.Submit()
	_, refusals := race(t, func() (submission.Started, error) { return s.CancelRun(s.Owner, first.Run.ID) })
	assert.Equal(t, map[fault.Code]int{fault.InvalidState: 7}, refusals)

	runs, refusals := race(t, func() (submission.Started, error) { return s.RetryRun(s.Owner, first.Run.ID, nil) })
	assert.Equal(t, map[fault.Code]int{fault.InvalidState: 7}, refusals)
	require.Len(t, runs, 1)
	for id := range runs {
		assert.Equal(t, first.Run.ID, s.Run(id).ParentID)
	}
	assert.Equal(t, []entsub.Status{pending, failed, pending}, s.Statuses(first.Submission))
}

func TestSimultaneousTeardownsShareOneRunWhichNothingInterrupts(t *testing.T) {
	s := newService(t)
	sub := submitAndDeploy(t, s)
	measurements, _ := race(t, func() (submission.Started, error) { return s.Measure(s.Owner, sub.Slug, pipelinerun.KindPROFILE) })
	require.Len(t, measurements, 1)

	teardowns, refusals := race(t, func() (submission.Started, error) { return s.Teardown(s.Owner, sub.Slug) })
	require.Len(t, teardowns, 1)
	assert.Empty(t, refusals)
	for id := range measurements {
		assert.Equal(t, pipelinerun.StatusCANCELED, s.Run(id).Status)
	}
	teardown := s.DB.Read.PipelineRun.Query().Where(run.Unfinished()).OnlyX(s.Owner)
	for name, verb := range map[string]func() (submission.Started, error){
		"redeploy": func() (submission.Started, error) { return s.Redeploy(s.Owner, sub.Slug, nil) },
		"measure":  func() (submission.Started, error) { return s.Measure(s.Owner, sub.Slug, pipelinerun.KindSAFETY) },
		"cancel":   func() (submission.Started, error) { return s.CancelRun(s.Owner, teardown.ID) },
	} {
		_, err := verb()
		assert.True(t, fault.Is(err, fault.InvalidState), "%s gave %v", name, err)
	}
	assert.Zero(t, s.DB.Read.Hold.Query().CountX(viewer.System(s.Owner)))

	finish(t, s, teardown, func(ctx context.Context, tx *store.Tx) error { return submission.FinishTeardown(ctx, tx, teardown) })
	redeploys, _ := race(t, func() (submission.Started, error) { return s.Redeploy(s.Owner, sub.Slug, nil) })
	assert.Len(t, redeploys, 1)
	assert.Equal(t, []entsub.Status{pending, deployed, inactive, tornDown, pending}, s.Statuses(sub))
	assert.Equal(t, 1, s.DB.Read.Hold.Query().CountX(viewer.System(s.Owner)))
}

func TestEitherTheSweepOrARedeployGetsAnInactiveSubmission(t *testing.T) {
	s := newService(t)
	for range submissiontest.MaxLive {
		sub := submitAndDeploy(t, s)
		_, err := s.Deactivate(s.Owner, sub.Slug)
		require.NoError(t, err)

		var sweeps sync.WaitGroup
		for range 2 {
			sweeps.Go(func() { assert.NoError(t, s.Sweep(t.Context())) })
		}
		// BringBack asks no Hub, so it arrives together with the sweeps.
		_, err = store.Transact(s.Owner, s.DB, func(ctx context.Context, tx *store.Tx) (*ent.PipelineRun, error) {
			return s.BringBack(ctx, tx, sub.ID, submission.Cause{Reason: statuschange.ReasonOwner})
		})
		sweeps.Wait()

		want := pipelinerun.KindDEPLOY
		if err != nil {
			require.True(t, fault.Is(err, fault.InvalidState), "got %v", err)
			want = pipelinerun.KindTEARDOWN
		}
		assert.Equal(t, want, sub.QueryRuns().Where(run.Unfinished()).OnlyX(s.Owner).Kind)
		assert.Equal(t, err == nil, sub.QueryHolds().ExistX(viewer.System(s.Owner)))
	}
}

func TestAWatcherSeesEveryStatusInOrder(t *testing.T) {
	s := newService(t)
	started := s.Submit()
	updates, err := s.WatchStatus(s.Owner, started.Submission.Slug)
	require.NoError(t, err)
	assert.Equal(t, pending, (<-updates).Status)

	_, err = s.CancelRun(s.Owner, started.Run.ID)
	require.NoError(t, err)
	_, err = s.RetryRun(s.Owner, started.Run.ID, nil)
	require.NoError(t, err)
	assert.Equal(t, []entsub.Status{failed, pending}, []entsub.Status{(<-updates).Status, (<-updates).Status})
}
