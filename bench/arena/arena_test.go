//go:build bench

// Package arena_test times votes, matchmaking, the leaderboard and battles through the real binary,
// on SQLite. Run it with `make bench-arena`.
package arena_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/developer"
	"github.com/tiltyard/tiltyard/ent/id"
	"github.com/tiltyard/tiltyard/internal/app"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/tag"
)

const poolSize = 30

// An arena is a server with a history, whose models answer at once.
type arena struct {
	*harness.Server
	app *harness.Client
	// open holds the battles that wait for a vote.
	open []harness.M
}

// A history is so many battles with a vote and so many without, spread evenly over the voters.
type history struct {
	voted, open, voters int
	// format1 leaves out the counts by voter, as in a database that has just been upgraded.
	format1 bool
	// tagged gives each battle the tags of drawTags. Otherwise it has none, not even a depth.
	tagged bool
}

// newArena stores the history as the server would have.
func newArena(t *testing.T, h history, args ...string) *arena {
	a := &arena{Server: harness.Start(t, append([]string{"--runtime=none", "--sweep-interval=5s", "--retirements-per-day=0"}, args...)...)}
	a.app = a.Account("app", "FRONTEND")
	models := a.Contestants()
	for i := range poolSize {
		models.Add(fmt.Sprint("model-", i), 1000)
	}
	a.Stop()

	db, err := store.OpenSQLite(t.Context(), filepath.Join(a.Data, app.DatabaseFile))
	require.NoError(t, err)
	require.NoError(t, db.Write(t.Context(), func(ctx context.Context, tx *store.Tx) error {
		_, err := tx.SQL.ExecContext(ctx, "PRAGMA cache_size = -1000000") // A gigabyte, for the indexes that fill in random order.
		a.fill(ctx, t, tx, h)
		return err
	}))
	require.NoError(t, db.Close())
	a.Start()
	return a
}

func (a *arena) fill(ctx context.Context, t *testing.T, tx *store.Tx, h history) {
	inserter := func(table, columns string) func(...any) {
		marks := strings.Repeat(",?", strings.Count(columns, ",")+1)[1:]
		statement, err := tx.SQL.PrepareContext(ctx, fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", table, columns, marks))
		require.NoError(t, err)
		return func(values ...any) {
			_, err := statement.ExecContext(ctx, values...)
			require.NoError(t, err)
		}
	}
	addVoter := inserter("voters", "id, created_at, developer_id, name")
	addText := inserter("battle_texts", "id, created_at, conversation, reply_a, reply_b")
	addBattle := inserter("battles", "id, created_at, expires_at, voter_id, a_id, b_id, length_a, length_b, unrated_reason, tags, status, outcome, closed_at")
	addTag := inserter("battle_tags", "battle_id, tag")
	addCount := inserter("pair_counts", "a_id, b_id, bucket, a_wins, b_wins, ties")
	addVoterCount := inserter("voter_counts", "voter_id, a_id, b_id, bucket, a_wins, b_wins, ties")

	now, random, tagRandom := time.Now().UTC(), rand.New(rand.NewPCG(1, 1)), rand.New(rand.NewPCG(2, 2))
	account, subs := tx.Developer.Query().Where(developer.UID("app")).OnlyIDX(ctx), tx.Submission.Query().AllX(ctx)
	voterIDs := make([]string, h.voters)
	for i := range voterIDs {
		voterIDs[i] = id.New("vtr")
		addVoter(voterIDs[i], now, account, fmt.Sprint("voter-", i))
	}
	type cell struct {
		a, b   *ent.Submission
		bucket int
	}
	type voterCell struct {
		cell
		voter int
	}
	voterCounts := map[voterCell]rating.Record{}
	counts, text := map[cell]rating.Record{}, []byte(strings.Repeat("Some words. ", 30))
	for n := range h.voted + h.open {
		battle, voter, i := id.New("btl"), random.IntN(h.voters), random.IntN(poolSize)
		j, lengthA, lengthB := (i+1+random.IntN(poolSize-1))%poolSize, 20+random.IntN(280), 20+random.IntN(280)
		var tags *string
		if h.tagged {
			drawn := drawTags(tagRandom)
			tags = new(tag.Join(drawn))
			for _, name := range drawn {
				addTag(battle, name)
			}
		}
		row := []any{battle, now, now.Add(time.Hour), voterIDs[voter], subs[i].ID, subs[j].ID, lengthA, lengthB, "", tags}
		addText(battle, now, []byte(`{"messages": [{"sender": "USER", "text": "Hello."}]}`), text[:lengthA], text[:lengthB])
		outcome, score := "B", 0.0
		if random.Float64() < rating.WinChance(5*float64(i), 5*float64(j)) {
			outcome, score = "A", 1
		}
		if n >= h.voted {
			addBattle(append(row, "OPEN", nil, nil)...)
			a.open = append(a.open, harness.M{"battle": battle, "voter": fmt.Sprint("voter-", voter), "outcome": outcome})
			continue
		}
		addBattle(append(row, "VOTED", outcome, now)...)
		c := cell{subs[i], subs[j], rating.LengthBucket(lengthA, lengthB)}
		counts[c] = counts[c].With(score)
		voterCounts[voterCell{c, voter}] = voterCounts[voterCell{c, voter}].With(score)
	}

	if h.format1 {
		tx.Backfill.Delete().ExecX(ctx)
		clear(voterCounts)
	}
	for c, r := range voterCounts {
		addVoterCount(voterIDs[c.voter], c.a.ID, c.b.ID, c.bucket, r.Wins, r.Losses, 0)
	}
	for c, r := range counts {
		addCount(c.a.ID, c.b.ID, c.bucket, r.Wins, r.Losses, 0)
		c.a.NumBattles, c.a.NumWins = c.a.NumBattles+r.Battles(), c.a.NumWins+r.Wins
		c.b.NumBattles, c.b.NumWins = c.b.NumBattles+r.Battles(), c.b.NumWins+r.Losses
	}
	for _, sub := range subs {
		tx.Submission.UpdateOne(sub).SetNumBattles(sub.NumBattles).SetNumWins(sub.NumWins).ExecX(ctx)
	}
	tx.Ledger.Delete().ExecX(ctx)
	tx.Ledger.Create().SetID(1).SetVersion(1).SetRated(h.voted).ExecX(ctx)
}

// take returns votes for the next n open battles.
func (a *arena) take(n int) (votes []harness.M) {
	votes, a.open = a.open[:n], a.open[n:]
	return votes
}

func (a *arena) ratedBattles() int {
	return int(a.app.Do("{ arena { ratedBattles } }", nil).Get("arena.ratedBattles").Int())
}

func seconds(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func verdict(t *testing.T, met bool) string {
	if met {
		return "met"
	}
	t.Fail()
	return "MISSED"
}
