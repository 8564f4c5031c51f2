package arena

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"entgo.io/ent/dialect"
	"entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/paircount"
	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
)

// A count is one transaction of ballots. It takes them in turn on rows in memory, and writes each table in bulk.
type count struct {
	tx      *store.Tx
	dialect string
	config  *Config
	// ratings dates from before these votes.
	ratings *board.Board
	now     time.Time

	// closed holds the battles that the ballots have closed, and voted those of them with a vote.
	closed, voted []*ent.Battle
	voters        map[string]*ent.Voter
}

func (c *count) run(ctx context.Context, ballots []*ballot) error {
	ids := make([]string, len(ballots))
	for i, b := range ballots {
		ids[i] = b.battleID
	}
	rows, err := c.tx.Battle.Query().Where(battle.IDIn(ids...)).WithVoter().All(ctx)
	if err != nil {
		return err
	}
	battles := make(map[string]*ent.Battle, len(rows))
	for _, row := range rows {
		battles[row.ID] = row
	}
	c.voters = map[string]*ent.Voter{}
	for _, b := range ballots {
		var closes bool
		b.battle = battles[b.battleID]
		if closes, b.err = b.check(b.battle); closes {
			c.close(b.battle, b.outcome)
		}
	}

	if err := c.writeBattles(ctx); err != nil || len(c.voted) == 0 {
		return err
	}
	if err := c.writeVoters(ctx); err != nil {
		return err
	}
	version, err := c.writeLedger(ctx)
	if err != nil {
		return err
	}
	if err := c.writePairs(ctx, version); err != nil {
		return err
	}
	subs, err := c.writeStandings(ctx)
	if err != nil {
		return err
	}
	return countForTests(ctx, c.tx, c.voted, subs)
}

func (c *count) close(b *ent.Battle, outcome record.Outcome) {
	if c.closed = append(c.closed, b); outcome == "" {
		b.Status = battle.StatusSKIPPED
		return
	}
	b.Status, b.Outcome, c.voted = battle.StatusVOTED, outcome, append(c.voted, b)
	if b.UnratedReason != "" {
		return
	}
	// The battles of one voter share that voter's row.
	v := b.Edges.Voter
	if today := int(c.now.Unix() / (24 * 60 * 60)); v.Day != today {
		v.Day, v.Votes = today, 0
	}
	if v.Votes++; c.config.DailyVotes > 0 && v.Votes > c.config.DailyVotes {
		b.UnratedReason = record.DailyCap
	}
	c.voters[v.ID] = v
}

func (c *count) writeBattles(ctx context.Context) error {
	type ending struct {
		status  battle.Status
		outcome record.Outcome
		unrated record.UnratedReason
	}
	alike := map[ending][]string{}
	for _, b := range c.closed {
		e := ending{b.Status, b.Outcome, b.UnratedReason}
		alike[e] = append(alike[e], b.ID)
	}
	for e, ids := range alike {
		err := c.tx.Battle.Update().Where(battle.IDIn(ids...)).
			SetStatus(e.status).SetOutcome(e.outcome).SetUnratedReason(e.unrated).SetClosedAt(c.now).Exec(ctx)
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *count) writeVoters(ctx context.Context) error {
	voters := slices.Collect(maps.Values(c.voters))
	return c.tx.Voter.MapCreateBulk(voters, func(create *ent.VoterCreate, i int) {
		v := voters[i]
		create.SetID(v.ID).SetDeveloperID(v.DeveloperID).SetName(v.Name).SetDay(v.Day).SetVotes(v.Votes)
	}).OnConflictColumns(voter.FieldID).UpdateDay().UpdateVotes().Exec(ctx)
}

func (c *count) writeLedger(ctx context.Context) (version int64, err error) {
	ledger, err := board.ReadLedger(ctx, c.tx.Client)
	if err != nil {
		return 0, err
	}
	for _, b := range c.voted {
		if b.UnratedReason == "" {
			ledger.Rated++
		} else {
			ledger.Unrated = oneMore(ledger.Unrated, b.UnratedReason)
		}
	}
	ledger.Version++
	return ledger.Version, board.WriteLedger(ctx, c.tx, ledger)
}

func oneMore(counts record.Unrated, reason record.UnratedReason) record.Unrated {
	if counts == nil {
		counts = record.Unrated{}
	}
	counts[reason]++
	return counts
}

func (c *count) writePairs(ctx context.Context, version int64) error {
	type cell struct {
		a, b   string
		bucket int
	}
	records := map[cell]rating.Record{}
	for _, b := range c.voted {
		if b.UnratedReason == "" {
			key := cell{b.AID, b.BID, rating.LengthBucket(b.LengthA, b.LengthB)}
			records[key] = records[key].With(b.Outcome.Score())
		}
	}
	var rows []*ent.PairCountCreate
	for key, r := range records {
		rows = append(rows, c.tx.PairCount.Create().SetAID(key.a).SetBID(key.b).SetBucket(key.bucket).
			SetAWins(r.Wins).SetBWins(r.Losses).SetTies(r.Ties).SetVersion(version))
	}
	return c.tx.PairCount.CreateBulk(rows...).
		OnConflictColumns(paircount.FieldAID, paircount.FieldBID, paircount.FieldBucket, paircount.FieldImportID).
		Update(func(u *ent.PairCountUpsert) {
			for _, column := range []string{paircount.FieldAWins, paircount.FieldBWins, paircount.FieldTies} {
				u.Set(column, sql.Expr(paircount.Table+"."+column+" + excluded."+column))
			}
			u.UpdateVersion()
		}).Exec(ctx)
}

// writeStandings updates the counters and the evidence of both seats of every vote, and returns those submissions.
func (c *count) writeStandings(ctx context.Context) (map[string]*ent.Submission, error) {
	subs := map[string]*ent.Submission{}
	for _, b := range c.voted {
		subs[b.AID], subs[b.BID] = nil, nil
	}
	rows, err := c.tx.Submission.Query().Where(entsub.IDIn(slices.Collect(maps.Keys(subs))...)).
		Select(entsub.FieldStatus, entsub.FieldNumBattles, entsub.FieldNumWins, entsub.FieldNumTies, entsub.FieldUnrated, entsub.FieldWeakness).All(ctx)
	if err != nil {
		return nil, err
	}
	for _, sub := range rows {
		subs[sub.ID] = sub
	}
	for _, b := range c.voted {
		c.credit(subs[b.AID], b.BID, b.Outcome.Score(), b.UnratedReason)
		c.credit(subs[b.BID], b.AID, 1-b.Outcome.Score(), b.UnratedReason)
	}
	return subs, c.updateStandings(ctx, rows)
}

// updateStandings writes in one statement, which ent cannot. One for each submission would be most of a commit's work.
func (c *count) updateStandings(ctx context.Context, subs []*ent.Submission) error {
	casts := make([]string, 6)
	if c.dialect == dialect.Postgres {
		casts = []string{"::text", "::bigint", "::bigint", "::bigint", "::jsonb", "::jsonb"}
	}
	var b sql.Builder
	b.SetDialect(c.dialect)
	b.WriteString("WITH fresh (id, battles, wins, ties, unrated, weakness) AS (VALUES ")
	for i, sub := range subs {
		unrated, unratedErr := json.Marshal(sub.Unrated)
		weakness, weaknessErr := json.Marshal(sub.Weakness)
		if err := errors.Join(unratedErr, weaknessErr); err != nil {
			return err
		}
		if i > 0 {
			b.Comma()
		}
		before := "("
		for k, value := range []any{sub.ID, sub.NumBattles, sub.NumWins, sub.NumTies, json.RawMessage(unrated), json.RawMessage(weakness)} {
			b.WriteString(before).Arg(value).WriteString(casts[k])
			before = ", "
		}
		b.WriteString(")")
	}
	query, args := b.WriteString(`) UPDATE submissions SET num_battles = fresh.battles, num_wins = fresh.wins, num_ties = fresh.ties,
		unrated = fresh.unrated, weakness = fresh.weakness FROM fresh WHERE submissions.id = fresh.id`).Query()
	_, err := c.tx.ExecContext(ctx, query, args...)
	return err
}

func (c *count) credit(sub *ent.Submission, opponentID string, score float64, unrated record.UnratedReason) {
	if unrated != "" {
		sub.Unrated = oneMore(sub.Unrated, unrated)
		return
	}
	r := rating.Record{}.With(score)
	sub.NumBattles, sub.NumWins, sub.NumTies = sub.NumBattles+1, sub.NumWins+r.Wins, sub.NumTies+r.Ties
	c.config.observe(c.ratings, sub, opponentID, score)
}
