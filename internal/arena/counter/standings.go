package counter

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"entgo.io/ent/dialect"
	"entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/rating"
)

// writeStandings updates the counters of both seats of every change.
func (b *batch) writeStandings(ctx context.Context) error {
	if len(b.changes) == 0 {
		return nil
	}
	byID := map[string]*ent.Submission{}
	for _, c := range b.changes {
		byID[c.vote.AID], byID[c.vote.BID] = nil, nil
	}
	subs, err := b.tx.Submission.Query().Where(entsub.IDIn(slices.Collect(maps.Keys(byID))...)).
		Select(entsub.FieldNumBattles, entsub.FieldNumWins, entsub.FieldNumTies, entsub.FieldUnrated).All(ctx)
	if err != nil {
		return err
	}
	for _, sub := range subs {
		byID[sub.ID] = sub
	}
	for _, c := range b.changes {
		c.applyTo(byID[c.vote.AID], c.vote.Outcome.Score())
		c.applyTo(byID[c.vote.BID], 1-c.vote.Outcome.Score())
	}
	return b.updateStandings(ctx, subs)
}

func (c change) applyTo(sub *ent.Submission, score float64) {
	if c.unrated != "" {
		sub.Unrated = addUnrated(sub.Unrated, c)
		return
	}
	r := rating.Record{}.With(score)
	sub.NumBattles += c.sign
	sub.NumWins += c.sign * r.Wins
	sub.NumTies += c.sign * r.Ties
}

// updateStandings writes in one statement, which ent cannot. One for each submission would be most of a batch's work.
func (b *batch) updateStandings(ctx context.Context, subs []*ent.Submission) error {
	casts := make([]string, 5)
	if b.dialect == dialect.Postgres {
		casts = []string{"::text", "::bigint", "::bigint", "::bigint", "::jsonb"}
	}
	var statement sql.Builder
	statement.SetDialect(b.dialect)
	statement.WriteString("WITH fresh (id, battles, wins, ties, unrated) AS (VALUES ")
	for i, sub := range subs {
		unrated, err := json.Marshal(sub.Unrated)
		if err != nil {
			return err
		}
		if i > 0 {
			statement.Comma()
		}
		before := "("
		for k, value := range []any{sub.ID, sub.NumBattles, sub.NumWins, sub.NumTies, json.RawMessage(unrated)} {
			statement.WriteString(before).Arg(value).WriteString(casts[k])
			before = ", "
		}
		statement.WriteString(")")
	}
	query, args := statement.WriteString(`) UPDATE submissions SET num_battles = fresh.battles, num_wins = fresh.wins, num_ties = fresh.ties,
		unrated = fresh.unrated FROM fresh WHERE submissions.id = fresh.id`).Query()
	_, err := b.tx.ExecContext(ctx, query, args...)
	return err
}
