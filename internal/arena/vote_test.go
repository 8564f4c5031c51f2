package arena

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
	"github.com/tiltyard/tiltyard/internal/store"
)

func TestEachBallotOfOneCommitHasItsOwnResult(t *testing.T) {
	t.Parallel()
	heard := 0
	f := setup(t, func(c *Config) { c.DailyVotes, c.OnVote = 2, func(string, bool) { heard++ } })
	f.pool("alder", "birch")
	first, second, third, fourth := f.open("ann"), f.open("ann"), f.open("ann"), f.open("ann")

	cases := []struct {
		battle, voter string
		outcome       record.Outcome
		want          string
	}{
		{first, "bob", "A", "NOT_FOUND"},
		{first, "ann", "A", "VOTED"},
		{first, "ann", "A", "VOTED"},
		{first, "ann", "B", "CONFLICT"},
		{first, "ann", "", "CONFLICT"},
		{"btl_none", "ann", "A", "NOT_FOUND"},
		{second, "ann", "", "SKIPPED"},
		{second, "ann", "A", "INVALID_STATE"},
		{third, "ann", "TIE", "VOTED"},
		{fourth, "ann", "B", "VOTEDDAILY_CAP"},
	}
	var ballots []*ballot
	for _, c := range cases {
		who, err := identify(f.app, &c.voter)
		require.NoError(t, err)
		ballots = append(ballots, &ballot{battleID: c.battle, who: who, outcome: c.outcome, done: make(chan struct{})})
	}
	f.recordGroup(ballots)
	for i, b := range ballots {
		if b.battle == nil && b.err == nil {
			f.record(f.system, []*ballot{b}, true)
		}
		if b.err != nil {
			assert.EqualValues(t, cases[i].want, fault.As(b.err).Code, i)
		} else {
			assert.Equal(t, cases[i].want, string(b.battle.Status)+string(b.battle.UnratedReason), i)
		}
	}
	f.AwaitCount(f.system)
	ledger := f.ledger()
	assert.Equal(t, []int{1, 2, 1, 3}, []int{int(ledger.Version), ledger.Rated, ledger.Unrated[record.DailyCap], heard})
}

func TestCountersEqualRowsWhenTwoServicesTakeTheSameVotes(t *testing.T) {
	t.Parallel()
	f := setup(t)
	subs := f.pool("alder", "birch", "cedar")
	const battles = 100
	var ids []string
	for n := range battles {
		ids = append(ids, f.open(fmt.Sprint(n%7)))
	}
	var wg sync.WaitGroup
	for _, s := range []*Service{f.Service, serve(t, f.db, f.config)} {
		for n, id := range ids {
			wg.Go(func() {
				_, err := s.Vote(f.app, VoteInput{Battle: id, Voter: new(fmt.Sprint(n % 7)), Outcome: []record.Outcome{"A", "B", "TIE", "BOTH_BAD"}[n%4]})
				assert.NoError(t, err)
			})
		}
	}
	wg.Wait()
	f.AwaitCount(f.system)

	records, rows := map[string]rating.Record{}, f.db.Read.Battle.Query().Where(battle.StatusEQ(battle.StatusVOTED)).AllX(f.system)
	require.Len(t, rows, battles)
	for _, b := range rows {
		records[b.AID], records[b.BID] = records[b.AID].With(b.Outcome.Score()), records[b.BID].With(1-b.Outcome.Score())
	}
	ratings, err := f.Boards.Fresh(f.system)
	require.NoError(t, err)
	for _, sub := range subs {
		sub, want := f.db.Read.Submission.GetX(f.system, sub.ID), records[sub.ID]
		assert.Equal(t, want, ratings.Row(sub.ID, false).Record)
		assert.Equal(t, []int{want.Battles(), want.Wins, want.Ties}, []int{sub.NumBattles, sub.NumWins, sub.NumTies})
	}
}

func TestABurstOpensExactlyTheLimit(t *testing.T) {
	t.Parallel()
	const limit, burst = 3, 10
	f := setup(t, func(c *Config) { c.MaxOpen = limit })
	// No reply comes until each service has refused all that it can tell are too many.
	gate := make(chan struct{})
	release := sync.OnceFunc(func() { close(gate) })
	defer release()
	var asked atomic.Int32
	for _, name := range []string{"alder", "birch"} {
		f.endpoint(name, func(remotetest.Request) remotetest.Answer {
			asked.Add(1)
			<-gate
			return remotetest.Answer{Text: "Good day."}
		})
	}
	results := make(chan error, 2*burst)
	for _, s := range []*Service{f.Service, serve(t, f.db, f.config)} {
		for range burst {
			go func() {
				_, err := s.Open(f.app, hello("ann"))
				results <- err
			}()
		}
	}
	for range 2 * (burst - limit) {
		require.True(t, fault.Is(<-results, fault.LimitExceeded))
	}
	require.Eventually(t, func() bool { return asked.Load() == 2*2*limit }, time.Minute, time.Millisecond)
	release()

	opened := 0
	for range 2 * limit {
		if err := <-results; !fault.Is(err, fault.LimitExceeded) && assert.NoError(t, err) {
			opened++
		}
	}
	assert.Equal(t, limit, opened)
	assert.Equal(t, limit, f.db.Read.Battle.Query().CountX(f.system))
}

func TestABurstWithOneKeyOpensOneBattle(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.pool("alder", "birch")
	keyed := hello("bob")
	keyed.IdempotencyKey = new("key")

	services, ids := []*Service{f.Service, serve(t, f.db, f.config)}, make([]string, 20)
	var wg sync.WaitGroup
	for i := range ids {
		wg.Go(func() {
			b, err := services[i%2].Open(f.app, keyed)
			if assert.NoError(t, err) {
				ids[i] = b.ID
			}
		})
	}
	wg.Wait()
	assert.Equal(t, []string{f.db.Read.Battle.Query().OnlyIDX(f.system)}, slices.Compact(ids))
}

func TestAVoteOrSkipCanWithdrawConsentAndNeverGivesIt(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.pool("alder", "birch")
	open := func(shareable bool) string {
		in := hello("ann")
		in.Shareable = shareable
		b, err := f.Open(f.app, in)
		require.NoError(t, err)
		return b.ID
	}
	vote := func(battleID string, shareable *bool) bool {
		b, err := f.Vote(f.app, VoteInput{Battle: battleID, Voter: new("ann"), Outcome: rating.OutcomeA, Shareable: shareable})
		require.NoError(t, err)
		return b.Shareable
	}
	kept, later := open(true), open(true)
	assert.False(t, vote(open(true), new(false)))
	assert.False(t, vote(open(false), new(true)))
	assert.True(t, vote(kept, nil))
	assert.True(t, vote(later, new(true)))
	assert.False(t, vote(later, new(false)), "a repeat withdraws too")
	_, err := f.Vote(f.app, VoteInput{Battle: kept, Voter: new("bob"), Outcome: rating.OutcomeA, Shareable: new(false)})
	assert.True(t, fault.Is(err, fault.NotFound))
	skipped, err := f.Skip(f.app, SkipInput{Battle: open(true), Voter: new("ann"), Shareable: new(false)})
	require.NoError(t, err)
	assert.False(t, f.db.Read.Battle.GetX(f.system, skipped.ID).Shareable)

	assert.Equal(t, []string{kept}, f.db.Read.Battle.Query().IDsX(f.owner))
	f.AwaitCount(f.system)
	assert.Equal(t, 4, f.ledger().Rated)
}

func TestABattleSaysWhichReplyWasCut(t *testing.T) {
	t.Parallel()
	f := setup(t)
	subs := f.pool("alder", "birch")
	b, err := f.Battle(f.app, f.seat("ann", &chat.Reply{Submission: subs[0], Speaker: subs[0]}, &chat.Reply{Submission: subs[1], Speaker: subs[1], Truncated: true}))
	require.NoError(t, err)
	assert.Equal(t, []*bool{new(false), new(true)}, []*bool{b.TruncatedA, b.TruncatedB})
}

func TestAPanicFailsOneGroupOfVotesAndNoOther(t *testing.T) {
	t.Parallel()
	var panicked atomic.Bool
	f := setup(t, func(c *Config) {
		c.OnVote = func(string, bool) {
			if !panicked.Swap(true) {
				panic("a bug")
			}
		}
	})
	f.pool("alder", "birch")
	vote := VoteInput{Battle: f.open("ann"), Voter: new("ann"), Outcome: rating.OutcomeA}
	_, err := f.Vote(f.app, vote)
	require.ErrorContains(t, err, "a bug")
	_, err = f.Vote(f.app, vote)
	require.NoError(t, err)
	f.AwaitCount(f.system)
	assert.Equal(t, 1, f.ledger().Rated)
}

// hold keeps a transaction open, after it has done what is given, until the function that it returns is called.
func (f *fixture) hold(write func(context.Context, func(context.Context, *store.Tx) error) error, fn func(context.Context, *store.Tx)) (release func()) {
	if !f.db.Shared() {
		f.t.Skip("SQLite has one writer: run make test-cluster")
	}
	holding, released, ended := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		ended <- write(f.system, func(ctx context.Context, tx *store.Tx) error {
			fn(ctx, tx)
			close(holding)
			<-released
			return nil
		})
	}()
	<-holding
	release = sync.OnceFunc(func() {
		close(released)
		assert.NoError(f.t, <-ended)
	})
	f.t.Cleanup(release)
	return release
}

func TestOpeningVotingAndSkippingNeedNoWriteLock(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.pool("alder", "birch")
	release := f.hold(f.db.Write, func(context.Context, *store.Tx) {})

	_, err := f.Vote(f.app, VoteInput{Battle: f.open("ann"), Voter: new("ann"), Outcome: rating.OutcomeA})
	require.NoError(t, err)
	_, err = f.Skip(f.app, SkipInput{Battle: f.open("ann"), Voter: new("ann")})
	require.NoError(t, err)
	assert.Zero(t, f.ledger().Rated)
	release()
	require.Eventually(t, func() bool { return f.ledger().Rated == 1 }, time.Minute, time.Millisecond)
}

func TestALockedVoterHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	f := setup(t)
	subs := f.pool("alder", "birch")
	anns := f.open("ann")
	release := f.hold(f.db.WriteRows, func(ctx context.Context, tx *store.Tx) { tx.Voter.Query().Where(store.Lock).OnlyX(ctx) })

	who, err := identify(f.app, new("ann"))
	require.NoError(t, err)
	grouped := &ballot{battleID: anns, who: who, outcome: rating.OutcomeA, done: make(chan struct{})}
	f.recordGroup([]*ballot{grouped})
	assert.Nil(t, grouped.battle, "a group passes over a locked voter")

	voted := make(chan error, 1)
	go func() {
		_, err := f.Vote(f.app, VoteInput{Battle: anns, Voter: new("ann"), Outcome: rating.OutcomeA})
		voted <- err
	}()
	f.vote("bob", subs[0], subs[1], rating.OutcomeB)
	assert.Empty(t, voted)
	release()
	require.NoError(t, <-voted)
	f.AwaitCount(f.system)
	assert.Equal(t, 2, f.ledger().Rated)
}

func TestAClosedServiceAsksForTheVoteAgain(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.pool("alder", "birch")
	id := f.open("ann")
	f.Close()
	_, err := f.Vote(f.app, VoteInput{Battle: id, Voter: new("ann"), Outcome: record.OutcomeA})
	assert.True(t, fault.As(err).Passing)
	assert.Equal(t, battle.StatusOPEN, f.db.Read.Battle.GetX(f.system, id).Status)
}

// seat stores a battle between the two, as Open would have.
func (f *fixture) seat(name string, a, b *chat.Reply) (battleID string) {
	f.t.Helper()
	req, err := f.checkRequest(f.app, hello(name))
	require.NoError(f.t, err)
	require.NoError(f.t, f.db.WriteRows(f.app, func(ctx context.Context, tx *store.Tx) error {
		row, err := f.storeBattle(ctx, tx, req, [2]*chat.Reply{a, b}, nil)
		require.NoError(f.t, err)
		battleID = row.ID
		return nil
	}))
	return battleID
}

// vote has one of the app's voters judge a battle between the two.
func (f *fixture) vote(name string, a, b *ent.Submission, outcome rating.Outcome) *Battle {
	f.t.Helper()
	battleID := f.seat(name, &chat.Reply{Submission: a, Speaker: a}, &chat.Reply{Submission: b, Speaker: b})
	voted, err := f.Vote(f.app, VoteInput{Battle: battleID, Voter: &name, Outcome: outcome})
	require.NoError(f.t, err)
	return voted
}

func (f *fixture) ledger() *ent.Ledger {
	ledger, err := board.ReadLedger(f.system, f.db.Read)
	require.NoError(f.t, err)
	return ledger
}
