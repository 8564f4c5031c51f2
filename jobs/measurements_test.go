package jobs

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func TestMeasurementsTakeTurnsOnAModelButShareARewardModel(t *testing.T) {
	f := setup(t)
	ctx := viewer.System(t.Context())
	artifacts := map[string]string{}
	for _, repo := range []string{"first", "second", "reward"} {
		artifacts[repo] = storetest.Write(t, f.DB, func(ctx context.Context, tx *store.Tx) (*ent.Artifact, error) {
			return tx.Artifact.Create().SetRepo(repo).SetRevision("0").SetSubfolder("").SetQuantization("F16").SetConverterVersion(1).
				SetInfo(model.Info{}).SetWeights(blob.Object{}).Save(ctx)
		}).ID
	}
	beginProfile := func(slug, repo string) error {
		sub := storetest.Submission(f.Owner, t, f.DB, slug, deployed)
		r := storetest.Write(t, f.DB, func(ctx context.Context, tx *store.Tx) (*ent.PipelineRun, error) {
			for role, repo := range map[hold.Role]string{hold.RoleMODEL: repo, hold.RoleREWARD: "reward"} {
				tx.Hold.Create().SetSubmissionID(sub.ID).SetSpeakerID(sub.ID).SetArtifactID(artifacts[repo]).SetRole(role).ExecX(ctx)
			}
			return f.Runs.Start(ctx, tx, run.For(pipelinerun.KindPROFILE, sub))
		})
		lease, err := f.Runs.Claim(ctx, f.jobOf(r).Args)
		require.NoError(t, err)
		_, err = claimEngines(ctx, &job{Workers: f.workers, lease: lease, run: lease.Run, sub: sub})
		return err
	}

	require.NoError(t, beginProfile("a", "first"))
	require.NoError(t, beginProfile("b", "second"))
	require.ErrorContains(t, beginProfile("c", "first"), "Waiting for another measurement")
}
