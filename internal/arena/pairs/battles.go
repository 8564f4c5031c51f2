package pairs

import (
	"context"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/battletext"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/arena"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// usableBattle looks at the voter too, since a battle's own reason follows a void only with the recount.
func usableBattle() predicate.Battle {
	return battle.And(battle.Shareable(true), battle.Not(battle.HasVoterWith(voter.VoidedAtNotNil())), hasText(battletext.Table))
}

func (r *reading) battlePage(ctx context.Context, afterID string) ([]Pair, string, error) {
	rows, err := r.battles(ctx, afterID)
	if err != nil || len(rows) == 0 {
		return nil, "", err
	}
	var ids, seated []string
	for _, b := range rows {
		ids, seated = append(ids, b.ID), append(seated, b.AID, b.BID)
	}
	if err := r.loadSlugs(ctx, seated); err != nil {
		return nil, "", err
	}
	texts, err := r.db.Read.BattleText.Query().Where(battletext.IDIn(ids...)).All(viewer.System(ctx))
	if err != nil {
		return nil, "", err
	}

	var pairs []Pair
	for i, t := range store.InOrder(ids, texts, func(t *ent.BattleText) string { return t.ID }) {
		if t == nil {
			continue
		}
		b := rows[i]
		p := Pair{ID: b.ID, Time: b.CreatedAt, Signal: Vote, Voter: b.VoterID}
		p.Chosen, p.Rejected = decided(b.Outcome, Side{string(t.ReplyA), r.slugs[b.AID], b.ID}, Side{string(t.ReplyB), r.slugs[b.BID], b.ID})
		p.Conversation, err = decode(b.ID, t.Conversation)
		if err != nil {
			return nil, "", err
		}
		pairs = append(pairs, p)
	}
	return pairs, ids[len(ids)-1], nil
}

// battles returns an app's own, and otherwise those of the viewer's submissions.
func (r *reading) battles(ctx context.Context, afterID string) ([]*ent.Battle, error) {
	where := []predicate.Battle{r.beyond(afterID), usableBattle(), battle.OutcomeIn(record.OutcomeA, record.OutcomeB), battle.CreatedAtGTE(r.filter.Since)}
	if !r.filter.Unrated {
		where = append(where, battle.UnratedReasonIn("", record.Unlisted))
	}
	v := viewer.From(ctx)
	if v.Role != viewer.Frontend {
		shared, err := arena.NewSharedBattles(ctx, r.db.Read, r.submissions, r.filter.Submission)
		if err != nil {
			return nil, err
		}
		return shared.Page(ctx, r.filter.NewestFirst, pageSize, where...)
	}
	if r.submissionID != "" {
		where = append(where, battle.Or(battle.AID(r.submissionID), battle.BID(r.submissionID)))
	}
	return r.db.Read.Battle.Query().Where(battle.HasVoterWith(voter.DeveloperID(v.DeveloperID))).Where(where...).
		Order(r.order()).Limit(pageSize).All(viewer.System(ctx))
}

// decided takes an outcome that is no tie.
func decided(outcome record.Outcome, a, b Side) (chosen, rejected Side) {
	if outcome == record.OutcomeB {
		return b, a
	}
	return a, b
}
