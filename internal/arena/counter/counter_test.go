package counter

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/arena/experiment"
	"github.com/tiltyard/tiltyard/internal/arena/retirement"
	"github.com/tiltyard/tiltyard/internal/health"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// A fixture is a counter that does not run, so that a test takes its batches one at a time.
type fixture struct {
	*Counter
	t      *testing.T
	ctx    context.Context
	subs   [2]*ent.Submission
	voters map[string]string
}

func setup(t *testing.T) *fixture {
	db := storetest.Open(t)
	owner := storetest.Developer(t, db, "owner", viewer.Developer)
	f := &fixture{t: t, ctx: viewer.System(t.Context()), voters: map[string]string{}}
	for i, slug := range []string{"alder", "birch"} {
		f.subs[i] = storetest.Submission(owner, t, db, slug, entsub.StatusDEPLOYED)
	}
	for _, name := range []string{"ann", "bob"} {
		f.voters[name] = storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) (*ent.Voter, error) {
			return tx.Voter.Create().SetDeveloperID("app").SetName(name).Save(ctx)
		}).ID
	}
	boards := board.NewCache(db, entsub.Private(false), board.Config{MinBattles: 200, Prior: 1, Interval: time.Second, FullFitUpTo: 100})
	t.Cleanup(boards.Close)
	f.Counter = New(db, boards, retirement.New(db, nil, retirement.Rules{}, 200), experiment.New(db, nil, health.Rest{}, experiment.Config{}))
	return f
}

func (f *fixture) write(fn func(context.Context, *store.Tx) error) {
	f.t.Helper()
	require.NoError(f.t, f.db.Write(f.ctx, fn))
}

// votes stores battles that the first submission has won.
func (f *fixture) votes(ctx context.Context, tx *store.Tx, name string, n int) []*ent.Battle {
	return tx.Battle.MapCreateBulk(make([]int, n), func(create *ent.BattleCreate, _ int) {
		create.SetAID(f.subs[0].ID).SetBID(f.subs[1].ID).SetLengthA(1).SetLengthB(1).SetExpiresAt(time.Now()).
			SetStatus(battle.StatusVOTED).SetOutcome(rating.OutcomeA).SetUnratedReason("")
		if name != "" {
			create.SetVoterID(f.voters[name])
		}
	}).SaveX(ctx)
}

func (f *fixture) record(name string, n int) {
	f.write(func(ctx context.Context, tx *store.Tx) error { return Enqueue(ctx, tx, f.votes(ctx, tx, name, n)) })
}

// recordInFormat1 counts votes without their voter.
func (f *fixture) recordInFormat1(name string, n int) {
	f.write(func(ctx context.Context, tx *store.Tx) error {
		b := &batch{tx: tx, dialect: f.db.Dialect(), backfill: &ent.Backfill{}}
		for _, vote := range f.votes(ctx, tx, name, n) {
			b.changes = append(b.changes, change{vote, "", 1})
		}
		return errors.Join(b.writeStandings(ctx), b.writeBoard(ctx))
	})
}

func (f *fixture) setVoid(name string, void bool) {
	f.write(func(ctx context.Context, tx *store.Tx) error {
		update := tx.Voter.UpdateOneID(f.voters[name])
		if void {
			update.SetVoidedAt(time.Now())
		} else {
			update.ClearVoidedAt()
		}
		return errors.Join(update.Exec(ctx), EnqueueRecount(ctx, tx, f.voters[name]))
	})
}

// step runs one batch on a new counter, as after a crash. It checks that the counts agree, and returns the rated votes.
func (f *fixture) step() int {
	f.t.Helper()
	_, err := New(f.db, f.boards, f.retirements, f.experiments).runBatch(f.ctx)
	require.NoError(f.t, err)

	rated := f.db.Read.Battle.Query().Where(counted("")).CountX(f.ctx)
	void := f.db.Read.Battle.Query().Where(counted(record.Voided)).CountX(f.ctx)
	ledger, winner := f.db.Read.Ledger.Query().OnlyX(f.ctx), f.db.Read.Submission.GetX(f.ctx, f.subs[0].ID)
	require.Equal(f.t, []int{rated, rated, rated, rated}, []int{ledger.Rated, winner.NumBattles, winner.NumWins, f.db.Read.PairCount.Query().OnlyX(f.ctx).AWins})
	require.Equal(f.t, []int{void, void}, []int{ledger.Unrated[record.Voided], winner.Unrated[record.Voided]})
	return rated
}

// finish returns the rated votes of each voter.
func (f *fixture) finish() map[string]int {
	for more := true; more; {
		f.step()
		var err error
		more, err = hasWork(f.ctx, f.db.Read)
		require.NoError(f.t, err)
	}
	byID, byName := map[string]int{}, map[string]int{}
	for _, row := range f.db.Read.VoterCount.Query().AllX(f.ctx) {
		byID[row.VoterID] += row.AWins
	}
	for name, voterID := range f.voters {
		byName[name] = byID[voterID]
	}
	return byName
}

func TestARecountSurvivesCrashesAndChangesOfMind(t *testing.T) {
	t.Parallel()
	const many = 2*votesPerBatch + 100
	f := setup(t)
	f.record("ann", many)
	f.finish()

	f.setVoid("ann", true)
	f.record("bob", 7)
	assert.Equal(t, many-votesPerBatch+7, f.step(), "a recount does not hold up new votes")
	f.setVoid("ann", false)
	assert.Equal(t, map[string]int{"ann": many, "bob": 7}, f.finish())

	// These were recorded as rated, and are counted after the void.
	f.record("ann", votesPerBatch+1)
	f.setVoid("ann", true)
	assert.Equal(t, map[string]int{"ann": 0, "bob": 7}, f.finish())
	f.setVoid("ann", false)
	assert.Equal(t, map[string]int{"ann": many + votesPerBatch + 1, "bob": 7}, f.finish())
}

func TestTheBackfillAttributesEachOldVoteOnceWhateverHappensMeanwhile(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.recordInFormat1("", 10) // Erased.
	f.recordInFormat1("ann", 100)
	for range 2 {
		f.recordInFormat1("bob", backfillPerBatch/2)
	}
	f.recordInFormat1("ann", 50)

	f.record("bob", 3)
	f.setVoid("ann", true)
	assert.Equal(t, 10+backfillPerBatch+3, f.step())
	require.False(t, f.db.Read.Backfill.Query().OnlyX(f.ctx).Done)
	f.record("bob", 4)
	assert.Equal(t, map[string]int{"ann": 0, "bob": backfillPerBatch + 7}, f.finish())
	f.setVoid("ann", false)
	assert.Equal(t, map[string]int{"ann": 150, "bob": backfillPerBatch + 7}, f.finish())
}

func TestTheLoopOutlivesAPanicAndFindsVotesThatNobodyAnnounced(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.record("", 1) // A new vote always has a voter.
	ctx, cancel := context.WithCancel(f.ctx)
	var running sync.WaitGroup
	running.Go(func() { f.Run(ctx) })
	defer running.Wait()
	defer cancel()
	f.Await(ctx)
	assert.Equal(t, 1, f.db.Read.UncountedVote.Query().CountX(ctx), "the batch has changed nothing")

	f.write(func(ctx context.Context, tx *store.Tx) error {
		return tx.Battle.Update().SetVoterID(f.voters["ann"]).Exec(ctx)
	})
	require.Eventually(t, func() bool { return f.db.Read.Submission.GetX(ctx, f.subs[0].ID).NumWins == 1 }, time.Minute, 10*time.Millisecond)
}

func TestReadersWaitForACounterThatIsHeldUpOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, start := New(nil, nil, nil, nil), time.Now()
		for range 3 {
			c.Request()
			c.Await(t.Context())
		}
		assert.Equal(t, maxWait, time.Since(start))
	})
}
