package jobs

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/migrate"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet/fleettest"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/submission/submissiontest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

const (
	pending, deployed, inactive = entsub.StatusPENDING, entsub.StatusDEPLOYED, entsub.StatusINACTIVE
	failed, tornDown            = entsub.StatusFAILED, entsub.StatusTORNDOWN
	weights                     = "model.safetensors"
)

// A fixture stands in for River: a run goes on only when the test delivers its job.
type fixture struct {
	*submissiontest.Service
	t       *testing.T
	workers *Workers
}

func setup(t *testing.T) fixture {
	t.Parallel()
	s := submissiontest.New(t, storetest.Open(t))
	replies := chat.New(s.DB, s.Fleet.Service, s.Vault, chat.Config{Timeout: time.Hour, Limits: prompt.Limits{Messages: 100, Bytes: 1 << 20}})
	return fixture{s, t, &Workers{DB: s.DB, Runs: s.Runs, Fleet: s.Fleet.Service, Chat: replies, Submissions: s.Service}}
}

func (f fixture) jobOf(r *ent.PipelineRun) *river.Job[run.Args] {
	return &river.Job[run.Args]{Args: run.Args{RunID: r.ID, Fence: f.Run(r.ID).Fence}}
}

// work gives a worker one turn at the run, and returns the run as that leaves it.
func (f fixture) work(r *ent.PipelineRun) *ent.PipelineRun {
	require.NoError(f.t, f.workers.workRun(f.t.Context(), f.jobOf(r)))
	return f.Run(r.ID)
}

// workAside begins such a turn, and returns a function that waits for its end.
func (f fixture) workAside(ctx context.Context, r *ent.PipelineRun) (wait func()) {
	job := f.jobOf(r)
	var turn sync.WaitGroup
	turn.Go(func() { assert.NoError(f.t, f.workers.workRun(ctx, job)) })
	return turn.Wait
}

// blockDeploy makes the next deploy wait until its context ends or it is let go, after which it succeeds.
func (f fixture) blockDeploy() (reached <-chan struct{}, letGo func()) {
	arrived, released := make(chan struct{}), make(chan struct{})
	var first sync.Once
	f.Fleet.Runtime.BeforeDeploy = func(ctx context.Context) error {
		block := false
		first.Do(func() { block = true })
		if block {
			close(arrived)
			select {
			case <-released:
			case <-ctx.Done():
			}
		}
		return nil
	}
	return arrived, func() { close(released) }
}

func attempts(r *ent.PipelineRun) (counts []int) {
	for _, stage := range r.Stages {
		counts = append(counts, stage.Attempt)
	}
	return counts
}

func TestTheStepsCoverEveryKindOfRunExactly(t *testing.T) {
	f := setup(t)
	kinds, _ := migrate.PipelineRunsTable.Column(pipelinerun.FieldKind)
	used := map[record.StageName]bool{}
	for _, kind := range kinds.Enums {
		r := storetest.Write(t, f.DB, func(ctx context.Context, tx *store.Tx) (*ent.PipelineRun, error) {
			return f.Runs.Start(ctx, tx, run.Request{Kind: pipelinerun.Kind(kind), DeveloperID: viewer.From(f.Owner).DeveloperID})
		})
		var planned, covered []record.StageName
		for _, stage := range r.Stages {
			planned = append(planned, stage.Name)
			if i := slices.IndexFunc(steps, func(s step) bool { return s.stages[0] == stage.Name }); i >= 0 {
				covered, used[stage.Name] = append(covered, steps[i].stages...), true
			}
		}
		assert.NotEmpty(t, planned, kind)
		assert.Equal(t, planned, covered, kind)
	}
	assert.Len(t, used, len(steps))
}

func TestJobsThatAreDeliveredTwiceDeployAndTearDownOnce(t *testing.T) {
	f := setup(t)
	twice := func(r *ent.PipelineRun) *ent.PipelineRun {
		job := f.jobOf(r)
		var turns sync.WaitGroup
		for range 2 {
			turns.Go(func() { assert.NoError(t, f.workers.workRun(t.Context(), job)) })
		}
		turns.Wait()
		return f.Run(r.ID)
	}
	started := f.Submit()
	assert.Equal(t, []int{1, 1, 1, 1, 1, 1}, attempts(twice(started.Run)))
	assert.Len(t, f.Fleet.Runtime.Running(), 1)

	teardown, err := f.Teardown(f.Owner, started.Submission.Slug)
	require.NoError(t, err)
	assert.Equal(t, []int{1, 1}, attempts(twice(teardown.Run)))
	assert.Equal(t, []entsub.Status{pending, deployed, inactive, tornDown}, f.Statuses(started.Submission))
	assert.Empty(t, f.Fleet.Runtime.Running())
	assert.Empty(t, f.Fleet.Files())
}

func TestARunThatIsCanceledAsItsEngineStartsNeverGoesLive(t *testing.T) {
	f := setup(t)
	reached, _ := f.blockDeploy()
	started := f.Submit()
	wait := f.workAside(t.Context(), started.Run)
	<-reached
	_, err := f.CancelRun(f.Owner, started.Run.ID)
	require.NoError(t, err)
	wait()
	assert.Equal(t, pipelinerun.StatusCANCELED, f.Run(started.Run.ID).Status)
	assert.Equal(t, []entsub.Status{pending, failed}, f.Statuses(started.Submission))
	assert.Empty(t, f.Fleet.Runtime.Running())
}

func TestAWorkerThatHasLostItsLeaseChangesNothing(t *testing.T) {
	f := setup(t)
	reached, letGo := f.blockDeploy()
	started := f.Submit()
	wait := f.workAside(t.Context(), started.Run)
	<-reached
	require.NoError(t, f.Runs.Recover(t.Context()))
	finished := f.work(started.Run)
	require.Equal(t, pipelinerun.StatusSUCCEEDED, finished.Status)

	letGo()
	wait()
	assert.Equal(t, finished.LastEvent, f.Run(finished.ID).LastEvent)
	assert.Equal(t, []entsub.Status{pending, deployed}, f.Statuses(started.Submission))
	assert.Len(t, f.Fleet.Runtime.Running(), 1)
}

func TestAStoppingWorkerHandsBackItsRunWhichRepeatsOnlyTheUnfinishedStage(t *testing.T) {
	f := setup(t)
	serving, stop := context.WithCancel(t.Context())
	f.Fleet.Runtime.BeforeDeploy = func(ctx context.Context) error {
		stop()
		return ctx.Err()
	}
	started := f.Submit()
	f.workAside(serving, started.Run)()
	r := f.Run(started.Run.ID)
	assert.False(t, r.Leased || run.Finished(r))
	assert.Zero(t, r.Retries+r.Crashes)

	assert.Equal(t, []int{1, 1, 1, 1, 2, 1}, attempts(f.work(r)))
	assert.Equal(t, []entsub.Status{pending, deployed}, f.Statuses(started.Submission))
}

func TestASecondRunWaitsForTheBuildOfTheFirstAndThenSkipsIt(t *testing.T) {
	f := setup(t)
	first, second := f.Submit(), f.Submit()
	pause, download := hubtest.Hold(100)
	f.Fleet.Hub.Script(fleettest.Repo, weights, pause)
	wait := f.workAside(t.Context(), first.Run)
	<-download.Held()
	waiting := f.work(second.Run)
	download.Release()
	wait()
	assert.Contains(t, *waiting.WaitingFor, "building the same weights")
	assert.False(t, waiting.Leased, "it keeps no worker from other runs")

	assert.Equal(t, []int{0, 0, 0, 1, 1, 1}, attempts(f.work(second.Run)))
	assert.Equal(t, 1, f.Fleet.Hub.Downloads(fleettest.Repo, weights))
	assert.Equal(t, []entsub.Status{pending, deployed}, f.Statuses(second.Submission))
}

func TestWhatAFaultOfTheDeployStageLeadsTo(t *testing.T) {
	failing := func(err error) func(context.Context) error { return func(context.Context) error { return err } }
	for name, c := range map[string]struct {
		deploy        func(context.Context) error
		turns, builds int
		code          fault.Code
	}{
		"permanent": {failing(fault.New(fault.EngineFailed, "No.")), 1, 1, fault.EngineFailed},
		"transient": {failing(fault.New(fault.EngineFailed, "No.").Retry(0)), 5, 1, fault.EngineFailed},
		"damaged":   {failing(fault.New(fault.ArtifactCorrupt, "No.")), maxRebuilds + 1, maxRebuilds + 1, fault.ArtifactCorrupt},
		"panic":     {func(context.Context) error { panic("secret") }, 26, 1, fault.Internal},
	} {
		t.Run(name, func(t *testing.T) {
			f := setup(t)
			f.Fleet.Runtime.BeforeDeploy = c.deploy
			started := f.Submit()
			r := started.Run
			for range c.turns {
				require.False(t, run.Finished(r))
				r = f.work(r)
			}
			require.Equal(t, pipelinerun.StatusFAILED, r.Status)
			shown := run.Stage(r, record.StageDeploy).Error
			assert.Equal(t, c.code, shown.Code)
			assert.NotContains(t, shown.Error(), "secret")
			assert.Equal(t, c.builds, run.Stage(r, record.StageUpload).Attempt)
			assert.Equal(t, []entsub.Status{pending, failed}, f.Statuses(started.Submission))
		})
	}
}

func TestABlendDeploysOnItsMembersEngineAndIsThenMeasured(t *testing.T) {
	f := setup(t)
	var members []string
	for range 2 {
		started := f.Submit()
		f.work(started.Run)
		members = append(members, started.Submission.Slug)
	}
	f.workers.Measurements.AfterDeploy = map[pipelinerun.Kind]bool{pipelinerun.KindSAFETY: false, pipelinerun.KindPROFILE: true}
	blend, err := f.CreateBlend(f.Owner, submission.BlendInput{Members: members})
	require.NoError(t, err)
	deploy := f.work(blend.Run)
	assert.Equal(t, []entsub.Status{pending, deployed}, f.Statuses(blend.Submission))
	assert.Len(t, f.Fleet.Runtime.Running(), 1)
	assert.Equal(t, pipelinerun.KindPROFILE, deploy.QueryChildren().OnlyX(f.Owner).Kind)
}

func TestAFailedMeasurementLeavesTheStatusAlone(t *testing.T) {
	f := setup(t)
	started := f.Submit()
	f.work(started.Run)
	f.Fleet.Runtime.BeforeAcquire = func(context.Context) error { return fault.New(fault.EngineFailed, "No.") }
	profile, err := f.Measure(f.Owner, started.Submission.Slug, pipelinerun.KindPROFILE)
	require.NoError(t, err)
	assert.Equal(t, pipelinerun.StatusFAILED, f.work(profile.Run).Status)
	assert.Equal(t, []entsub.Status{pending, deployed}, f.Statuses(started.Submission))
}
