package fleet_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func TestAnAdminSeesTheNewestHoldersOfAnArtifactAndTheirNumber(t *testing.T) {
	f := setup(t)
	var a *ent.Artifact
	var last *ent.Submission
	for range 22 {
		last = f.submission(entsub.StatusDEPLOYED)
		a = f.hold(last, hold.RoleMODEL, "Q8_0")
	}
	f.hold(last, hold.RoleBUILD, "F16")
	pinning := f.start(pipelinerun.KindPROFILE, last)
	f.write(func(ctx context.Context, tx *store.Tx) error { return fleet.Pin(ctx, tx, pinning.ID, a.ID) })

	holders, err := f.Holders(storetest.Developer(t, f.db, "root", viewer.Admin), a)
	require.NoError(t, err)
	assert.Equal(t, 23, holders.Count)
	require.Len(t, holders.Holds, 20)
	assert.Equal(t, last.Slug, holders.Holds[0].Edges.Submission.Slug)
	require.Len(t, holders.Runs, 1)
	assert.Equal(t, pinning.ID, holders.Runs[0].ID)

	holders, err = f.Holders(f.owner, a)
	require.NoError(t, err)
	assert.Nil(t, holders)
}
