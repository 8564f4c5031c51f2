package fleet_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/fleet/fleettest"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/parallel"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

type fixture struct {
	*fleettest.Fleet
	t             *testing.T
	db            *store.DB
	runs          *run.Service
	owner, system context.Context
	checkpoint    *fleet.Checkpoint
	submitted     int
}

func setup(t *testing.T) *fixture {
	t.Parallel()
	db := storetest.Open(t)
	f := &fixture{Fleet: fleettest.New(t, db), t: t, db: db, owner: storetest.Developer(t, db, "ada", viewer.Developer), system: viewer.System(t.Context())}
	f.runs = run.New(db, run.Config{Lease: time.Hour})
	var err error
	f.checkpoint, err = f.Inspect(t.Context(), hub.Ref{Repo: fleettest.Repo}, "")
	require.NoError(t, err)
	return f
}

func (f *fixture) write(fn func(context.Context, *store.Tx) error) {
	f.t.Helper()
	require.NoError(f.t, f.db.Write(f.system, fn))
}

func (f *fixture) submission(status entsub.Status) *ent.Submission {
	f.submitted++
	return storetest.Submission(f.owner, f.t, f.db, fmt.Sprint("m_v", f.submitted), status)
}

func (f *fixture) hold(sub *ent.Submission, role hold.Role, scheme quant.Scheme) *ent.Artifact {
	return storetest.Write(f.t, f.db, func(ctx context.Context, tx *store.Tx) (*ent.Artifact, error) {
		return fleet.Hold(ctx, tx, sub.ID, role, f.checkpoint, scheme)
	})
}

func (f *fixture) release(sub *ent.Submission) {
	f.write(func(ctx context.Context, tx *store.Tx) error { return fleet.Release(ctx, tx, sub.ID) })
}

func (f *fixture) start(kind pipelinerun.Kind, sub *ent.Submission) *ent.PipelineRun {
	return storetest.Write(f.t, f.db, func(ctx context.Context, tx *store.Tx) (*ent.PipelineRun, error) {
		return f.runs.Start(ctx, tx, run.For(kind, sub))
	})
}

func (f *fixture) cancel(r *ent.PipelineRun) {
	f.write(func(ctx context.Context, tx *store.Tx) error { return f.runs.Cancel(ctx, tx, r.ID, "") })
}

func (f *fixture) build(a *ent.Artifact) *fleet.Built {
	built, err := f.Build(f.system, a, f.checkpoint, func(fleet.BuildProgress) {})
	require.NoError(f.t, err)
	return built
}

// deployed returns a submission whose model is built and runs.
func (f *fixture) deployed(status entsub.Status) (*ent.Submission, *ent.Artifact) {
	sub := f.submission(status)
	a := f.hold(sub, hold.RoleMODEL, quant.SchemeQ8)
	f.write(f.build(a).Commit)
	f.write(func(ctx context.Context, tx *store.Tx) error { return fleet.SaveDeployment(ctx, tx, a, "manifest") })
	require.NoError(f.t, f.Deploy(f.system, a, func(string) {}))
	return sub, f.db.Read.Artifact.GetX(f.system, a.ID)
}

func (f *fixture) status(a *ent.Artifact) artifact.Status {
	return f.db.Read.Artifact.GetX(f.system, a.ID).Status
}

func TestSimultaneousHoldsShareOneArtifactUntilTheLastIsReleased(t *testing.T) {
	f := setup(t)
	subs := make([]*ent.Submission, 8)
	for i := range subs {
		subs[i] = f.submission(entsub.StatusPENDING)
	}
	_, err := parallel.Map(f.system, len(subs), func(ctx context.Context, i int) (*ent.Artifact, error) {
		return store.Transact(ctx, f.db, func(ctx context.Context, tx *store.Tx) (*ent.Artifact, error) {
			return fleet.Hold(ctx, tx, subs[i].ID, hold.RoleMODEL, f.checkpoint, quant.SchemeQ8)
		})
	})
	require.NoError(t, err)
	a := f.db.Read.Artifact.Query().OnlyX(f.system)

	for _, sub := range subs {
		assert.Equal(t, artifact.StatusPENDING, f.status(a))
		f.release(sub)
	}
	assert.Equal(t, artifact.StatusDELETING, f.status(a))
	for i, sub := range subs {
		released, err := f.Released(f.system, sub.ID)
		require.NoError(t, err)
		assert.Equal(t, i == len(subs)-1, len(released) == 1, "the deletion falls to the last alone")
	}
}

func TestAHoldDuringADeletionGetsAGenerationThatTheDeletionSpares(t *testing.T) {
	f := setup(t)
	leaving, old := f.deployed(entsub.StatusINACTIVE)
	f.release(leaving)
	_, fresh := f.deployed(entsub.StatusPENDING)
	require.NotEqual(t, old.ID, fresh.ID)

	require.NoError(t, f.Undeploy(f.system, old))
	require.NoError(t, f.Delete(f.system, old))
	assert.Equal(t, []string{fresh.Weights.Key}, f.Files())
	assert.Equal(t, []string{fleet.ServiceName(fresh.ID)}, f.Runtime.Running())
}

func TestABuildThatEndsAfterItsReleaseLeavesNothing(t *testing.T) {
	f := setup(t)
	sub := f.submission(entsub.StatusPENDING)
	a := f.hold(sub, hold.RoleMODEL, quant.SchemeQ8)
	f.release(sub)
	f.write(f.build(a).Commit)
	assert.Equal(t, artifact.StatusDELETING, f.status(a))
	require.NoError(t, f.Sweep(f.system))
	assert.Empty(t, f.Files())

	// A slower builder's file arrives when even the row is gone.
	f.build(a)
	_, kept := f.deployed(entsub.StatusDEPLOYED)
	require.NoError(t, f.DeleteStrayFiles(f.system))
	assert.Equal(t, []string{kept.Weights.Key}, f.Files())
}

func TestOneOfManyRunsGetsTheClaimAndAnotherTakesOverAfterACancel(t *testing.T) {
	f := setup(t)
	runs := make([]*ent.PipelineRun, 6)
	for i := range runs {
		sub := f.submission(entsub.StatusPENDING)
		f.hold(sub, hold.RoleMODEL, quant.SchemeQ8)
		runs[i] = f.start(pipelinerun.KindDEPLOY, sub)
	}
	for len(runs) > 0 {
		claimed, err := parallel.Map(f.system, len(runs), func(ctx context.Context, i int) (bool, error) {
			return store.Transact(ctx, f.db, func(ctx context.Context, tx *store.Tx) (bool, error) {
				_, claimed, err := fleet.ClaimUnbuilt(ctx, tx, runs[i], fleet.Serving())
				return claimed, err
			})
		})
		require.NoError(t, err)
		winner := slices.Index(claimed, true)
		require.NotEqual(t, -1, winner)
		require.NotContains(t, claimed[winner+1:], true)
		f.cancel(runs[winner])
		runs = slices.Delete(runs, winner, winner+1)
	}
}

func TestAClaimTakesAllOrNothing(t *testing.T) {
	f := setup(t)
	sub := f.submission(entsub.StatusPENDING)
	a, b := f.hold(sub, hold.RoleBUILD, quant.SchemeQ8), f.hold(sub, hold.RoleBUILD, "F16")
	claim := func(artifacts ...*ent.Artifact) bool {
		r := f.start(pipelinerun.KindBUILD, sub)
		return storetest.Write(t, f.db, func(ctx context.Context, tx *store.Tx) (bool, error) { return fleet.Claim(ctx, tx, r.ID, artifacts) })
	}
	assert.True(t, claim(a))
	assert.False(t, claim(a, b))
	assert.True(t, claim(b), "the run that was refused keeps no part")
}

func TestAnEngineThatIsWokenDuringItsTeardownIsStoppedAgain(t *testing.T) {
	f := setup(t)
	sub, a := f.deployed(entsub.StatusINACTIVE)
	f.Runtime.BeforeAcquire = func(context.Context) error {
		f.release(sub)
		return f.Undeploy(f.system, a)
	}
	err := f.Use(f.system, a, func(serving.Engine) error { return assert.AnError })
	assert.True(t, fault.Is(err, fault.InvalidState), "got %v", err)
	assert.Empty(t, f.Runtime.Running())
}

func TestAnEngineThatIsWantedWhileItIsStoppedComesBack(t *testing.T) {
	f := setup(t)
	_, a := f.deployed(entsub.StatusFAILED)
	newcomer := f.submission(entsub.StatusPENDING)
	f.Runtime.BeforeUndeploy = func(context.Context) error {
		f.hold(newcomer, hold.RoleMODEL, quant.SchemeQ8)
		return nil
	}
	require.NoError(t, f.StopUnused(f.system))
	assert.Equal(t, []string{fleet.ServiceName(a.ID)}, f.Runtime.Running())
	assert.Equal(t, 1, f.db.Read.Deployment.Query().CountX(f.system))

	f.Runtime.BeforeUndeploy = nil
	f.release(newcomer)
	require.NoError(t, f.StopUnused(f.system))
	assert.Empty(t, f.Runtime.Running())
	assert.Equal(t, []string{a.Weights.Key}, f.Files(), "the artifact stays for a retry")
}

func TestTheSweepLeavesAReleasedArtifactToItsTeardownWhileThatLives(t *testing.T) {
	f := setup(t)
	sub, _ := f.deployed(entsub.StatusINACTIVE)
	f.release(sub)
	teardown := f.start(pipelinerun.KindTEARDOWN, sub)
	require.NoError(t, f.Sweep(f.system))
	assert.Len(t, f.Files(), 1)

	f.cancel(teardown)
	require.NoError(t, f.Sweep(f.system))
	assert.Empty(t, f.Files())
	assert.Empty(t, f.Runtime.Running())
	assert.Zero(t, f.db.Read.Artifact.Query().CountX(f.system))
}

func TestOnlyDamagedFilesAreDiscarded(t *testing.T) {
	f := setup(t)
	_, a := f.deployed(entsub.StatusPENDING)
	deploy := func(code fault.Code) {
		f.Runtime.BeforeDeploy = func(context.Context) error { return fault.New(code, "It does not start.") }
		assert.True(t, fault.Is(f.DeployOrDiscard(f.system, a, func(string) {}, f.db.Write), code))
	}
	deploy(fault.EngineFailed)
	assert.Equal(t, artifact.StatusREADY, f.status(a))
	deploy(fault.ArtifactCorrupt)
	assert.Equal(t, artifact.StatusPENDING, f.status(a))
	assert.Empty(t, f.Runtime.Running())
}
