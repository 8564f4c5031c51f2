package arena

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/ent/weakness"
	"github.com/tiltyard/tiltyard/internal/arena/counter"
	"github.com/tiltyard/tiltyard/internal/arena/experiment"
	"github.com/tiltyard/tiltyard/internal/arena/retirement"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// standing returns a submission's record on the board, once its counters are known to agree.
func (f *fixture) standing(sub *ent.Submission) (r rating.Record) {
	f.t.Helper()
	f.AwaitCount(f.system)
	ratings, err := f.Boards.Fresh(f.system)
	require.NoError(f.t, err)
	if row := ratings.Row(sub.ID, false); row != nil {
		r = row.Record
	}
	sub = f.db.Read.Submission.GetX(f.system, sub.ID)
	assert.Equal(f.t, []int{r.Battles(), r.Wins, r.Ties}, []int{sub.NumBattles, sub.NumWins, sub.NumTies})
	return r
}

func (f *fixture) must(votes int, err error) int {
	f.t.Helper()
	require.NoError(f.t, err)
	return votes
}

func TestVoidingTakesOutPastAndFutureVotesAndRestoringPutsThemBack(t *testing.T) {
	t.Parallel()
	f := setup(t, func(c *Config) { c.DailyVotes = 4 })
	subs := f.pool("alder", "birch", "cedar")
	alder, birch, cedar := subs[0], subs[1], subs[2]
	f.vote("bob", alder, birch, "B")
	f.vote("ann", alder, birch, "A")
	f.vote("ann", cedar, alder, "TIE")
	require.NoError(t, f.Sweep(f.system))

	assert.Equal(t, 2, f.must(f.Void(f.app, "ann", nil)))
	assert.Zero(t, f.must(f.Void(f.app, "ann", nil)))
	assert.Equal(t, rating.Record{Losses: 1}, f.standing(alder))
	require.NoError(t, f.Boards.RefitIfDue(f.system))
	ratings, err := f.Boards.Fresh(f.system)
	require.NoError(t, err)
	assert.Nil(t, ratings.Row(cedar.ID, false), "with no rated battle it has no rating")

	var reasons []record.UnratedReason
	for range 3 {
		reasons = append(reasons, *f.vote("ann", alder, birch, "A").UnratedReason)
	}
	assert.Equal(t, []record.UnratedReason{record.Voided, record.Voided, record.DailyCap}, reasons)
	assert.Equal(t, rating.Record{Losses: 1}, f.standing(alder))
	assert.Equal(t, record.Unrated{record.Voided: 4, record.DailyCap: 1}, f.ledger().Unrated)

	assert.Equal(t, 4, f.must(f.Restore(f.app, "ann", nil)))
	assert.Equal(t, rating.Record{Wins: 3, Losses: 1, Ties: 1}, f.standing(alder))
	assert.Equal(t, record.Unrated{record.DailyCap: 1}, f.db.Read.Submission.GetX(f.system, alder.ID).Unrated)
	assert.Equal(t, 5, f.ledger().Rated)
}

func TestWhoMayVoidAndRestore(t *testing.T) {
	t.Parallel()
	f := setup(t)
	subs := f.pool("alder", "birch")
	f.vote("ann", subs[0], subs[1], "A")
	other, app := storetest.Developer(t, f.db, "other", viewer.Frontend), new("app")
	code := func(_ int, err error) fault.Code {
		require.NotNil(t, fault.As(err), err)
		return fault.As(err).Code
	}
	assert.Equal(t, fault.Forbidden, code(f.Void(f.owner, "ann", nil)))
	assert.Equal(t, fault.Forbidden, code(f.Void(other, "ann", app)))
	assert.Equal(t, fault.NotFound, code(f.Void(other, "ann", nil)))
	assert.Equal(t, fault.NotFound, code(f.Void(f.admin, "ann", nil)))
	assert.Equal(t, fault.NotFound, code(f.Void(f.admin, "ann", new("nobody"))))
	assert.Equal(t, fault.InvalidInput, code(f.Void(f.app, "a\x00", nil)))

	assert.Equal(t, 1, f.must(f.Void(f.admin, "ann", app)))
	f.must(f.Void(f.app, "ann", nil))
	assert.Equal(t, fault.Forbidden, code(f.Restore(f.app, "ann", nil)), "voiding again does not make the void the app's")
	assert.Equal(t, 1, f.must(f.Restore(f.admin, "ann", app)))
}

func TestErasureNeitherUndoesNorEscapesAVoid(t *testing.T) {
	t.Parallel()
	f := setup(t)
	subs := f.pool("alder", "birch")
	f.vote("ann", subs[0], subs[1], "A")
	f.vote("bob", subs[0], subs[1], "B")
	f.must(f.Void(f.app, "ann", nil))
	for _, name := range []string{"ann", "bob"} {
		assert.Equal(t, 1, f.eraseVoter(name).Battles)
	}
	assert.Equal(t, rating.Record{Losses: 1}, f.standing(subs[0]))
	assert.Zero(t, f.db.Read.Battle.Query().CountX(f.app))
	assert.Zero(t, f.db.Read.BattleText.Query().CountX(f.system))

	erased := f.db.Read.Voter.Query().Order(voter.ByID()).AllX(f.system)
	for _, v := range erased {
		assert.Regexp(t, erasedName, v.Name)
		_, err := f.Open(f.app, hello(v.Name))
		assert.True(t, fault.Is(err, fault.InvalidInput))
	}
	assert.Equal(t, 1, f.must(f.Restore(f.admin, erased[0].Name, new("app"))))
	assert.Equal(t, 1, f.must(f.Void(f.admin, erased[1].Name, new("app"))))
	assert.Equal(t, rating.Record{Wins: 1}, f.standing(subs[0]))
}

func (f *fixture) test(testID string) *ent.ABTest {
	f.AwaitCount(f.system)
	return f.db.Read.ABTest.GetX(f.system, testID)
}

func TestOneVoterCannotDecideAnABTestUnlessTheCapIsLifted(t *testing.T) {
	t.Parallel()
	f := setup(t)
	subs := f.pool("alder", "birch")
	play := func(battlesPerVoter *int) *ent.ABTest {
		test, err := f.Experiments.CreateABTest(f.admin, experiment.ABTestInput{A: "alder", B: "birch", BattlesPerVoter: battlesPerVoter})
		require.NoError(t, err)
		for range 40 {
			f.vote("ann", subs[1], subs[0], "B")
		}
		return f.test(test.ID)
	}
	capped := play(nil)
	assert.Equal(t, entabtest.StatusRUNNING, capped.Status)
	assert.Equal(t, []int{5, 35, 1}, []int{capped.AWins, capped.CappedBattles, capped.NumVoters})

	f.write(func(ctx context.Context, tx *store.Tx) error {
		return tx.ABTest.Update().SetDueAt(time.Now().Add(-time.Hour)).Exec(ctx)
	})
	require.NoError(t, f.Sweep(f.system))
	assert.Contains(t, *f.test(capped.ID).Detail, "with 5 battles from 1 voter. It left out 35 more")

	lifted := play(new(0))
	assert.Equal(t, new(entabtest.VerdictABetter), lifted.Verdict)
	assert.Equal(t, "The evidence reached 20, with 16 battles from 1 voter.", *experiment.Detail(lifted))
}

func TestNoVerdictComesWhileAnotherVoterIsStillToBeRecounted(t *testing.T) {
	t.Parallel()
	f := setup(t)
	subs := f.pool("alder", "birch")
	test, err := f.Experiments.CreateABTest(f.admin, experiment.ABTestInput{A: "alder", B: "birch", BattlesPerVoter: new(0)})
	require.NoError(t, err)
	// Without ann's votes, bob's would decide it.
	for range 20 {
		f.vote("ann", subs[0], subs[1], "A")
		f.vote("bob", subs[0], subs[1], "B")
	}
	f.write(func(ctx context.Context, tx *store.Tx) error {
		for _, v := range tx.Voter.Query().Order(voter.ByName()).AllX(ctx) {
			tx.Voter.UpdateOne(v).SetVoidedAt(time.Now()).ExecX(ctx)
			require.NoError(t, counter.EnqueueRecount(ctx, tx, v.ID))
		}
		return nil
	})
	for _, v := range f.db.Read.Voter.Query().AllX(f.system) {
		require.NoError(t, f.counter.AwaitRecount(f.system, v.ID))
	}
	assert.Equal(t, entabtest.StatusRUNNING, f.test(test.ID).Status)

	f.must(f.Restore(f.app, "bob", nil))
	assert.Equal(t, new(entabtest.VerdictBBetter), f.test(test.ID).Verdict)
}

func TestAVoidRecountsAnOpenTestAndMarksAnEndedOne(t *testing.T) {
	t.Parallel()
	f := setup(t)
	subs := f.pool("alder", "birch")
	test, err := f.Experiments.CreateABTest(f.admin, experiment.ABTestInput{A: "alder", B: "birch", MaxBattles: new(10)})
	require.NoError(t, err)
	vote := func(name string, times int, outcome rating.Outcome) {
		for range times {
			f.vote(name, subs[0], subs[1], outcome)
		}
	}
	counts := func() []int {
		test := f.test(test.ID)
		return []int{test.AWins, test.BWins, test.NumVoters, test.VoidedBattles}
	}
	vote("ann", 3, "A")
	vote("bob", 2, "B")
	f.must(f.Void(f.app, "ann", nil))
	vote("ann", 4, "A")
	assert.Equal(t, []int{0, 2, 1, 0}, counts())
	f.must(f.Restore(f.app, "ann", nil))
	assert.Equal(t, []int{5, 2, 2, 0}, counts(), "what she cast while void counts, up to her cap")

	f.must(f.Void(f.app, "bob", nil))
	vote("cat", 5, "B")
	require.Equal(t, entabtest.StatusFINISHED, f.test(test.ID).Status)
	f.must(f.Void(f.app, "ann", nil))
	assert.Equal(t, []int{5, 5, 2, 5}, counts(), "it did not rest on bob")
	assert.Contains(t, *experiment.Detail(f.test(test.ID)), "voided since gave 5 of its 10 battles")
	f.must(f.Restore(f.app, "ann", nil))
	assert.NotContains(t, *experiment.Detail(f.test(test.ID)), "voided")
}

func TestOneVoterCannotRetireAndAVoidTakesBackEvidence(t *testing.T) {
	t.Parallel()
	f := setup(t, func(c *Config) {
		c.Board.MinBattles, c.Board.Bar, c.Board.PinSlug, c.Board.PinValue = 2, new(1000.0), "alder", 1000
		c.Retirement = retirement.Rules{MinPool: 2, PerDay: 1}
	})
	subs := f.pool("alder", "birch", "cedar")
	alder, birch := subs[0], subs[1]
	lose := func(name string, times int) {
		for range times {
			f.vote(name, alder, birch, "A")
		}
	}
	sweep := func() *ent.Submission {
		require.NoError(t, f.Sweep(f.system))
		return f.db.Read.Submission.GetX(f.system, birch.ID)
	}
	// The two need ratings before a battle is evidence.
	lose("first", 2)
	f.standing(birch)
	f.eraseVoter("first")

	lose("ann", 60)
	assert.Equal(t, entsub.StatusDEPLOYED, sweep().Status)
	withAnn := f.db.Read.Weakness.GetX(f.system, birch.ID)
	assert.Equal(t, []int{5, 1}, []int{withAnn.Evidence.Battles, withAnn.NumVoters})
	f.must(f.Void(f.app, "ann", nil))
	assert.Equal(t, 1.0, f.db.Read.Weakness.GetX(f.system, birch.ID).Evidence.Evidence())
	f.must(f.Restore(f.app, "ann", nil))
	assert.Equal(t, withAnn.Evidence, f.db.Read.Weakness.GetX(f.system, birch.ID).Evidence)

	for _, name := range []string{"bob", "cat", "dan"} {
		lose(name, 5)
	}
	retired := sweep()
	require.Equal(t, entsub.StatusINACTIVE, retired.Status)
	assert.Equal(t, new(4), retired.Retirement.NumVoters)
	assert.Contains(t, *retired.QueryStatusChanges().OnlyX(f.system).Detail, "from 4 voters")

	f.must(f.Void(f.app, "bob", nil))
	assert.Equal(t, 5, sweep().Retirement.VoidedBattles)
	assert.False(t, f.db.Read.Weakness.Query().Where(weakness.ID(birch.ID)).ExistX(f.system), "if it comes back, it starts afresh")
}

func (f *fixture) eraseVoter(name string) Erased {
	f.t.Helper()
	erased, err := f.Erase(f.app, name, nil)
	require.NoError(f.t, err)
	return erased
}

func TestARunningTestOfFormat1GoesOnAsAnExperiment(t *testing.T) {
	t.Parallel()
	f := setup(t)
	subs := f.pool("alder", "birch")
	f.AwaitCount(f.system)
	stored := storetest.Write(t, f.db, func(ctx context.Context, tx *store.Tx) (*ent.ABTest, error) {
		return tx.ABTest.Create().SetAID(subs[0].ID).SetBID(subs[1].ID).SetMaxBattles(100).SetMaxDays(1).SetBWins(14).
			SetStatus(entabtest.StatusRUNNING).SetStartedAt(time.Now().Add(-time.Hour)).SetDueAt(time.Now().Add(time.Hour)).Save(ctx)
	})
	for range 2 {
		assert.Nil(t, f.test(stored.ID).Verdict)
		f.vote("ann", subs[1], subs[0], "A")
	}
	assert.Equal(t, new(entabtest.VerdictBBetter), f.test(stored.ID).Verdict)
	e, err := f.Experiments.Get(f.owner, stored.ID)
	require.NoError(t, err)
	assert.Equal(t, []any{subs[1].ID, 16}, []any{e.WinnerID, e.Arms[0].Wins})
}
