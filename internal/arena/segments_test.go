package arena

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/battletag"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/arena/segment"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
)

func (f *fixture) voteTagged(voter string, tags ...string) {
	in := hello(voter)
	in.Tags = tags
	b, err := f.Open(f.app, in)
	require.NoError(f.t, err)
	_, err = f.Vote(f.app, VoteInput{Battle: b.ID, Voter: &voter, Outcome: rating.OutcomeA})
	require.NoError(f.t, err)
	f.AwaitCount(f.app)
}

func TestALargeArenaKeepsSegmentsButNotPastAVoidOrAnErasure(t *testing.T) {
	t.Parallel()
	f := setup(t)
	alder := f.pool("alder", "birch")[0]
	f.write(func(ctx context.Context, tx *store.Tx) error {
		ledger, err := board.ReadLedger(ctx, tx.Client)
		require.NoError(t, err)
		ledger.Rated = 1_000_000
		return board.WriteLedger(ctx, tx, ledger)
	})
	// battles returns those of the segment, and those of the tag's board.
	battles := func(ctx context.Context) (counts [2]int) {
		segments, err := f.Segments.Of(ctx, alder, segment.Filter{Prefix: "lang:es", Limit: 1})
		require.NoError(t, err)
		page, err := f.Leaderboard(ctx, Page{Tag: new("lang:es"), Limit: 1})
		require.NoError(t, err)
		if len(segments) > 0 {
			counts[0] = segments[0].Count
		}
		if len(page.Shown) > 0 {
			counts[1] = page.Shown[0].NumBattles()
		}
		return counts
	}
	for _, voter := range []string{"ann", "bob", "cy"} {
		f.voteTagged(voter, "lang:es", "name:"+voter)
	}
	assert.Equal(t, [2]int{3, 3}, battles(f.app))
	assert.Equal(t, [2]int{0, 0}, battles(f.owner), "what is kept for one account is not shown to another")
	f.must(f.Void(f.app, "ann", nil))
	assert.Equal(t, [2]int{2, 2}, battles(f.app))
	_, err := f.Erase(f.app, "bob", nil)
	require.NoError(t, err)
	assert.Equal(t, [2]int{1, 1}, battles(f.app))
	assert.Zero(t, f.db.Read.BattleTag.Query().Where(battletag.Tag("name:bob")).CountX(f.system))
	assert.Zero(t, f.db.Read.Battle.Query().Where(battle.TagsContains("bob")).CountX(f.system))
}

func TestACommonTagFiltersAsARareOneDoes(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.pool("alder", "birch")
	f.voteTagged("ann", "lang:en")
	f.voteTagged("ann", "lang:es")
	f.write(func(ctx context.Context, tx *store.Tx) error {
		_, err := tx.ExecContext(ctx, `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
			INSERT INTO battle_tags (battle_id, tag) SELECT 'btl_' || i, 'lang:en' FROM n`)
		return err
	})
	battles, err := f.Battles(f.app, BattleList{Opened: true, Limit: 10, BattleFilter: BattleFilter{Tags: []string{"lang:en"}}})
	require.NoError(t, err)
	require.Len(t, battles, 1)
	assert.Equal(t, []string{"depth:1", "lang:en"}, battles[0].Tags(f.app))
}
