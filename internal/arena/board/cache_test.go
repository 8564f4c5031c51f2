package board

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"entgo.io/ent/dialect/sql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent/battleimport"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// chain has each of so many submissions meet the next, which makes few counts.
func chain(submissions int) (all []Vote) {
	for i := range submissions - 1 {
		all = append(all, votes("ann", fmt.Sprint("m", i), fmt.Sprint("m", i+1), 1, 1)...)
	}
	return all
}

func TestAReaderOfASmallArenaSeesEveryVote(t *testing.T) {
	t.Parallel()
	f := setup(t, Config{FullFitUpTo: 100})
	for i := range 10 {
		f.play("a", "b", 1, 0)
		b, err := f.Board(t.Context())
		require.NoError(t, err)
		assert.Equal(t, i+1, b.Row("a", false).Record.Wins)
	}
}

func TestAReaderDoesNotWaitForTheFitOfALargePoolWithFewCounts(t *testing.T) {
	t.Parallel()
	f := setup(t, Config{FullFitUpTo: 1000})
	f.count(AddVotes, chain(quickModels+1))

	// This cache's fits stand still, once held is set, where they ask who takes battles.
	var held atomic.Bool
	release := make(chan struct{})
	c := NewCache(f.db, func(*sql.Selector) {
		if held.Load() {
			<-release
		}
	}, f.config)
	t.Cleanup(c.Close)
	defer close(release)
	before, err := c.Fresh(t.Context())
	require.NoError(t, err)

	held.Store(true)
	f.play("m0", "m1", 1, 0)
	after, err := c.Board(t.Context())
	require.NoError(t, err)
	assert.Same(t, before, after)
}

func TestAFitSaysThatItIsSlowBeforeTheWork(t *testing.T) {
	t.Parallel()
	f := setup(t, Config{FullFitUpTo: 1000})
	fitter, slow := f.newFitter(), false
	fitter.onSlow = func() { slow = true }
	isSlow := func() bool {
		slow = false
		_, err := fitter.next(viewer.System(t.Context()), true)
		require.NoError(t, err)
		return slow
	}
	f.play("a", "b", 1, 1)
	assert.False(t, isSlow())
	f.refit()
	assert.False(t, isSlow(), "a full refit changes no count")

	f.write(func(ctx context.Context, tx *store.Tx) {
		tx.BattleImport.Create().SetName("log").SetSha256("0").SetSource("").SetBattles(0).SetModels(0).SetSkipped(0).SetStatus(battleimport.StatusDONE).ExecX(ctx)
		require.NoError(t, Invalidate(ctx, tx))
	})
	assert.True(t, isSlow(), "an import may be of any size")
	assert.False(t, isSlow())
	f.count(AddVotes, chain(quickModels))
	assert.True(t, isSlow())
}

func TestCountsAreTriedWithTheHistoryAndLeaveRoomForVotes(t *testing.T) {
	t.Parallel()
	// The adjusted fit of n models has n or n+1 unknowns, and so about n²/2 entries.
	f := setup(t, Config{FullFitUpTo: 100, MaxEntries: 100})
	ids := []string{"m0", "p", "q", "r", "s", "t", "u"}
	var counts []rating.Counts
	for i := range len(ids) - 1 {
		counts = append(counts, rating.Counts{A: i, B: i + 1, Ties: 1})
	}
	require.NoError(t, f.TryRefit(t.Context(), ids, counts))
	f.count(AddVotes, chain(12))
	assert.Equal(t, fault.LimitExceeded, fault.As(f.TryRefit(t.Context(), ids, counts)).Code)

	f.count(AddVotes, chain(18))
	f.refit()
	assert.Len(t, f.saved().View(Query{}).Rows, 18)
}
