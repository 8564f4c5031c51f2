package retirement

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func TestARestartForgetsTheEvidenceAndLetsVotersSpeakAgain(t *testing.T) {
	t.Parallel()
	db, ctx := storetest.Open(t), viewer.System(t.Context())
	vote := &ent.Battle{VoterID: "ann"}
	add := func(battles int, shortfall float64) *ent.Weakness {
		require.NoError(t, db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			return observe(ctx, tx, slices.Repeat([]seat{{vote, "sub", shortfall}}, battles), []*ent.Battle{vote})
		}))
		return db.Read.Weakness.GetX(ctx, "sub")
	}
	good := add(rating.RestartEvery-1, -0.5)
	assert.Equal(t, rating.BattlesPerVoter, good.Evidence.Battles)
	assert.Less(t, good.Evidence.Evidence(), 1.0)

	var want rating.Weakness
	want.Add(0.5)
	want.Add(0.5)
	restarted := add(3, 0.5)
	assert.Equal(t, want, restarted.Evidence)
	assert.Equal(t, []int{1, 2, 2}, []int{restarted.NumVoters, restarted.Seen, db.Read.Contribution.Query().CountX(ctx)})
}
