package arena

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/internal/arena/experiment"
	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
	"github.com/tiltyard/tiltyard/internal/store"
)

// share returns the part of many draws in which all these submissions have a seat.
func (f *fixture) share(ids ...string) (share float64) {
	const draws = 1000
	for range draws {
		d, err := f.newDraw(f.system)
		require.NoError(f.t, err)
		_, ok, err := f.firstPair(f.system, d, identity{})
		require.NoError(f.t, err)
		require.True(f.t, ok)
		if d.weight(ids[0])+d.weight(ids[len(ids)-1]) == 0 {
			share += 1.0 / draws
		}
	}
	return share
}

func TestLoadedEnginesArePreferred(t *testing.T) {
	t.Parallel()
	f := setup(t)
	asleep := f.pool("alder", "birch", "cedar", "damson")[0]
	f.write(func(ctx context.Context, tx *store.Tx) error {
		a := tx.Artifact.Create().SetRepo("acme/model").SetRevision("0").SetSubfolder("").SetQuantization("F16").SetConverterVersion(1).
			SetInfo(model.Info{}).SetWeights(blob.Object{}).SaveX(ctx)
		return tx.Hold.Create().SetSubmissionID(asleep.ID).SetSpeakerID(asleep.ID).SetArtifactID(a.ID).SetRole(hold.RoleMODEL).Exec(ctx)
	})
	_, err := f.newDraw(f.system)
	require.NoError(t, err)
	require.Eventually(t, func() bool { return f.draws.asleep.Load() != nil }, time.Minute, time.Millisecond)
	// Three of the six pairs have the weight 0.2.
	assert.InDelta(t, 0.6/3.6, f.share(asleep.ID), 0.06)
}

func TestABTestsGetTheirReservedShare(t *testing.T) {
	t.Parallel()
	f := setup(t, func(c *Config) { c.Experiments.Share = 0.4 })
	subs := f.pool("alder", "birch", "cedar", "damson")
	assert.InDelta(t, 1.0/6, f.share(subs[0].ID, subs[1].ID), 0.06)
	_, err := f.Experiments.CreateABTest(f.admin, experiment.ABTestInput{A: "alder", B: "birch"})
	require.NoError(t, err)
	assert.InDelta(t, 0.4+0.6/6, f.share(subs[0].ID, subs[1].ID), 0.08)
}

func TestAnOwnerCannotSeeAFailureWhileItsBattleMayBeOpen(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.pool("alder", "birch")
	broken := f.endpoint("cedar", func(remotetest.Request) remotetest.Answer { return remotetest.Answer{Status: http.StatusUnauthorized} })
	for f.db.Read.ReplyFailure.Query().CountX(f.admin) == 0 {
		b := f.db.Read.Battle.GetX(f.system, f.open("ann"))
		require.NotContains(t, []string{b.AID, b.BID}, broken.ID)
	}
	assert.Zero(t, f.db.Read.ReplyFailure.Query().CountX(f.owner))
	hiddenUntil := *f.db.Read.ReplyFailure.Query().OnlyX(f.admin).HiddenUntil
	for _, b := range f.db.Read.Battle.Query().AllX(f.system) {
		assert.True(t, hiddenUntil.After(b.ExpiresAt))
	}
}
