package arena

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/store"
)

func TestAClearLoserIsDrawnLessOnlyWhereItCannotBeRetired(t *testing.T) {
	t.Parallel()
	for minPool, want := range map[int]float64{3: 0.17, 2: 0.65} {
		f := setup(t, func(c *Config) { c.Retirement.MinPool = minPool })
		subs := f.pool("alder", "birch", "cedar")
		wins := func(winner, loser, n int) []board.Vote {
			return slices.Repeat([]board.Vote{{AID: subs[winner].ID, BID: subs[loser].ID, Score: 1}}, n)
		}
		f.write(func(ctx context.Context, tx *store.Tx) error {
			votes := slices.Concat(wins(0, 1, 90), wins(1, 0, 89), wins(0, 2, 125), wins(2, 0, 29), wins(1, 2, 125), wins(2, 1, 29))
			ledger, err := board.ReadLedger(ctx, tx.Client)
			require.NoError(t, err)
			ledger.Version++
			require.NoError(t, board.AddVotes(ctx, tx, ledger.Version, votes))
			return board.WriteLedger(ctx, tx, ledger)
		})
		_, err := f.Boards.Fresh(f.system)
		require.NoError(t, err)
		assert.InDelta(t, want, f.share(subs[2].ID), 0.1, "--min-pool %d", minPool)
	}
}
