package arena

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/rating"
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
	f.commit(ballots)
	for i, b := range ballots {
		if b.err != nil {
			assert.EqualValues(t, cases[i].want, fault.As(b.err).Code, i)
		} else {
			assert.Equal(t, cases[i].want, string(b.battle.Status)+string(b.battle.UnratedReason), i)
		}
	}
	ledger, err := board.ReadLedger(f.system, f.db.Read)
	require.NoError(t, err)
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
				_, err := s.Vote(f.app, id, new(fmt.Sprint(n%7)), []record.Outcome{"A", "B", "TIE", "BOTH_BAD"}[n%4])
				assert.NoError(t, err)
			})
		}
	}
	wg.Wait()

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

func TestABurstOpensNoMoreThanTheLimitAndOneKeyOneBattle(t *testing.T) {
	t.Parallel()
	f := setup(t, func(c *Config) { c.MaxOpen = 3 })
	f.pool("alder", "birch")
	keyed := hello("bob")
	keyed.IdempotencyKey = new("key")

	var wg sync.WaitGroup
	var opened atomic.Int32
	var keyedIDs sync.Map
	for _, s := range []*Service{f.Service, serve(t, f.db, f.config)} {
		for range 10 {
			wg.Go(func() {
				if _, err := s.Open(f.app, hello("ann")); !fault.Is(err, fault.LimitExceeded) && assert.NoError(t, err) {
					opened.Add(1)
				}
			})
			wg.Go(func() {
				if b, err := s.Open(f.app, keyed); assert.NoError(t, err) {
					keyedIDs.Store(b.ID, true)
				}
			})
		}
	}
	wg.Wait()
	require.LessOrEqual(t, opened.Load(), int32(3))
	// In a burst, a battle may count both as stored and as being made.
	for range 3 - opened.Load() {
		f.open("ann")
	}
	assert.Equal(t, 4, f.db.Read.Battle.Query().CountX(f.system))
	only := f.db.Read.Battle.Query().Where(battle.IdempotencyKey("key")).OnlyIDX(f.system)
	for id := range keyedIDs.Range {
		assert.Equal(t, only, id)
	}
}

func TestAClosedServiceAsksForTheVoteAgain(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.pool("alder", "birch")
	id := f.open("ann")
	f.Close()
	_, err := f.Vote(f.app, id, new("ann"), record.OutcomeA)
	assert.True(t, fault.As(err).Passing)
	assert.Equal(t, battle.StatusOPEN, f.db.Read.Battle.GetX(f.system, id).Status)
}
