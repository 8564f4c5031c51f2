package board

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// A fixture has submissions whose ids are their slugs.
type fixture struct {
	*Cache
	t     *testing.T
	owner string
}

func setup(t *testing.T, config Config) *fixture {
	db := storetest.Open(t)
	config.MinBattles, config.Prior, config.Interval, config.RefitEvery, config.SnapshotEvery = 50, 1, time.Millisecond, time.Hour, time.Hour
	f := &fixture{t: t, owner: viewer.From(storetest.Developer(t, db, "owner", viewer.Developer)).DeveloperID}
	f.Cache = f.follower(db, config)
	return f
}

func (f *fixture) follower(db *store.DB, config Config) *Cache {
	c := NewCache(db, entsub.StatusEQ(entsub.StatusDEPLOYED), config)
	f.t.Cleanup(c.Close)
	return c
}

func (f *fixture) write(fn func(context.Context, *store.Tx)) {
	require.NoError(f.t, f.db.Write(f.t.Context(), func(ctx context.Context, tx *store.Tx) error {
		fn(ctx, tx)
		tx.Notify(submission.ChangeTopic)
		return nil
	}))
}

// votes returns one voter's wins for each seat.
func votes(voter, a, b string, aWins, bWins int) []Vote {
	return append(slices.Repeat([]Vote{{VoterID: voter, AID: a, BID: b, Score: 1}}, aWins), slices.Repeat([]Vote{{VoterID: voter, AID: a, BID: b}}, bWins)...)
}

// play counts the votes of unknown voters.
func (f *fixture) play(a, b string, aWins, bWins int) {
	f.count(AddVotes, votes("", a, b, aWins, bWins))
}

// count changes the counts as the arena does, and deploys the submissions that are new.
func (f *fixture) count(change func(context.Context, *store.Tx, int64, []Vote) error, votes []Vote) {
	battles := map[string]int{}
	for _, v := range votes {
		battles[v.AID]++
		battles[v.BID]++
	}
	f.write(func(ctx context.Context, tx *store.Tx) {
		for _, v := range votes {
			for _, id := range []string{v.AID, v.BID} {
				if n, ok := battles[id]; ok {
					f.deploy(ctx, tx, id, n)
					delete(battles, id)
				}
			}
		}
		ledger, err := ReadLedger(ctx, tx.Client)
		require.NoError(f.t, err)
		ledger.Version++
		require.NoError(f.t, change(ctx, tx, ledger.Version, votes))
		require.NoError(f.t, WriteLedger(ctx, tx, ledger))
	})
}

func (f *fixture) deploy(ctx context.Context, tx *store.Tx, id string, battles int) {
	if !tx.Submission.Query().Where(entsub.ID(id)).ExistX(ctx) {
		tx.Submission.Create().SetID(id).SetSlug(id).SetDeveloperID(f.owner).SetKind(entsub.KindBASIC).SetStatus(entsub.StatusDEPLOYED).
			SetModelName(id).SetDisplayName(id).SetModelGroup(id).SetGenerationParams(&record.GenerationParams{MaxOutputTokens: 64}).ExecX(ctx)
	}
	tx.Submission.UpdateOneID(id).AddNumBattles(battles).ExecX(ctx)
}

func (f *fixture) refit() {
	f.write(func(ctx context.Context, tx *store.Tx) { require.NoError(f.t, Invalidate(ctx, tx)) })
	require.NoError(f.t, f.RefitIfDue(f.t.Context()))
}

func (f *fixture) retire(id string) {
	f.write(func(ctx context.Context, tx *store.Tx) {
		tx.Submission.UpdateOneID(id).SetStatus(entsub.StatusINACTIVE).ExecX(ctx)
	})
}

// saved returns the board as it stands, once it is stored as the sweep would store it.
func (f *fixture) saved() *Board {
	b, err := f.Fresh(f.t.Context())
	require.NoError(f.t, err)
	require.NoError(f.t, f.Save(f.t.Context()))
	return b
}

func ratingsOf(b *Board) map[string]float64 {
	ratings := map[string]float64{}
	for _, row := range b.View(Query{}).Rows {
		ratings[row.ID] = row.Rating.Value
	}
	return ratings
}

func TestNeitherARetirementNorANewcomerMovesTheOthers(t *testing.T) {
	t.Parallel()
	f := setup(t, Config{FullFitUpTo: 100})
	f.play("a", "b", 6000, 4000)
	f.play("b", "weak", 9000, 1000)
	before := ratingsOf(f.saved())
	assert.InDelta(t, 3000, before["a"]+before["b"]+before["weak"], 1e-6)

	f.retire("weak")
	assert.InDeltaMapValues(t, before, ratingsOf(f.saved()), 1e-6)
	f.play("star", "a", 40, 1)
	after := ratingsOf(f.saved())
	assert.InDelta(t, before["a"], after["a"], 0.1)
	assert.Greater(t, after["star"], after["a"]+400)
	assert.InDelta(t, after["b"]+0.3*(after["a"]-after["b"])-10, *f.saved().PoolBar(), 1e-6, "the bar rests on the settled and live alone")
}

func TestLiveRefitsKeepTheProgressOfALongSuccession(t *testing.T) {
	t.Parallel()
	f := setup(t, Config{FullFitUpTo: 4})
	const generations = 20
	name := func(i int) string { return fmt.Sprintf("m%02d", i) }
	for i := 1; i <= generations; i++ {
		// 64 to 36 is a lead of 100 points.
		f.play(name(i), name(i-1), 6400, 3600)
		f.saved()
		f.retire(name(i - 1))
		if i%6 == 0 {
			f.refit()
		}
	}
	live := f.saved()
	assert.Less(t, len(live.fitted), 5, "the retired are held fixed")
	ratings := ratingsOf(live)
	require.Len(t, ratings, generations+1)
	assert.InDelta(t, 100*generations, ratings[name(generations)]-ratings[name(0)], 5)
	assert.Equal(t, 1, live.View(Query{}).Groups)

	restarted, err := f.follower(f.db, f.config).Fresh(t.Context())
	require.NoError(t, err)
	assert.InDeltaMapValues(t, ratings, ratingsOf(restarted), 0.01, "another process has the same board")

	f.refit()
	assert.InDeltaMapValues(t, ratings, ratingsOf(f.saved()), 1, "a full refit agrees")
}

func TestHistoryGrowsWithTheLogarithmOfTheBattles(t *testing.T) {
	t.Parallel()
	f := setup(t, Config{FullFitUpTo: 100})
	for _, wins := range []int{100, 1, 1, 3, 1} {
		f.play("a", "b", wins, 0)
		f.saved()
	}
	var battles []int
	for _, s := range f.db.Read.Submission.GetX(t.Context(), "a").QueryRatingHistory().AllX(t.Context()) {
		battles = append(battles, s.Battles)
	}
	assert.ElementsMatch(t, []int{100, 105}, battles)
}

func TestViews(t *testing.T) {
	t.Parallel()
	f := setup(t, Config{FullFitUpTo: 100, OutputTokens: 64})
	f.play("a", "b", 70, 30)
	f.play("b", "c", 80, 20)
	f.play("wordy", "a", 90, 10)
	f.play("x", "y", 2, 1)
	f.write(func(ctx context.Context, tx *store.Tx) {
		tx.Submission.UpdateOneID("a").SetModelNumParameters(24e9).SetFamilyFriendlyScore(0.5).SetThroughput(1).ExecX(ctx)
		tx.Submission.UpdateOneID("b").SetModelNumParameters(135e6).SetFamilyFriendlyScore(0.9).SetThroughput(8).SetModelGroup("a").ExecX(ctx)
		tx.Submission.UpdateOneID("wordy").SetGenerationParams(&record.GenerationParams{MaxOutputTokens: 512}).SetDisplayName("Émile").ExecX(ctx)
	})
	b := f.saved()
	reason := func(id string) string { return b.IneligibleReason(f.db.Read.Submission.GetX(t.Context(), id)) }
	assert.Equal(t, []string{"", "max_output_tokens!=64", "num_battles<50"}, []string{reason("a"), reason("wordy"), reason("x")})
	assert.Equal(t, []int{1, 1, 2}, []int{b.Row("a", false).Rank, b.Row("x", false).Rank, b.Row("x", false).Group})
	_, connected := b.Difference("a", "x", Method{})
	assert.False(t, connected)

	newest := b.Row("x", false).CreatedAt
	for want, q := range map[string]Query{
		"[a b c wordy x y]": {},
		"[y x wordy c b a]": {Descending: true},
		"[a c wordy x y]":   {BestPerModelGroup: true},
		"[b a c wordy x y]": {OrderBy: BySize},
		"[b a c]":           {OrderBy: ByThroughput, Descending: true, Filter: Filter{Eligible: new(true)}},
		"[b a]":             {OrderBy: ByFamilyFriendly, Descending: true, Filter: Filter{ModelGroup: new("a")}},
		"[c b a wordy]":     {OrderBy: ByRating, Filter: Filter{CreatedAtLT: &newest}},
		"[y x]":             {OrderBy: ByWinRatio, Filter: Filter{Group: new(2)}},
		"[x y]":             {Filter: Filter{CreatedAtGTE: &newest}},
		"[a]":               {Filter: Filter{ModelNumParametersGTE: new(int64(1e9))}},
		"[b]":               {BestPerModelGroup: true, Filter: Filter{ModelNumParametersLTE: new(int64(1e9)), FamilyFriendlyGTE: new(0.9), ThroughputGTE: new(8.0)}},
		"[wordy]":           {Filter: Filter{Search: new("éMILE")}},
		"[]":                {Filter: Filter{Blended: new(true)}},
	} {
		var ids []string
		for _, row := range b.View(q).Rows {
			ids = append(ids, row.ID)
		}
		assert.Equal(t, want, fmt.Sprint(ids))
	}
}
