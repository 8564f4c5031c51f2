package segment

import (
	"context"

	"entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/rating"
)

// A vote is a rated battle.
type vote struct {
	board.Vote
	// tags is as tag.Join made it.
	tags string
	// opened is set if the account of the scan opened the battle, or the scan has none.
	opened, shareable bool
}

// scan streams the matching rated battles, of which there may be a million: ent would hold them all. It never
// reads a battle without a vote, so no figure here tells who sits in an open one.
func (s *Service) scan(ctx context.Context, account string, where predicate.Battle, take func(vote)) error {
	builder := sql.Dialect(s.db.Dialect())
	battles := builder.Table(battle.Table)
	selector := builder.Select(battles.Columns(
		battle.FieldVoterID, battle.FieldAID, battle.FieldBID, battle.FieldLengthA, battle.FieldLengthB,
		battle.FieldOutcome, battle.FieldTags, battle.FieldShareable,
	)...).From(battles)
	var (
		v                vote
		voterID, opener  sql.NullString
		lengthA, lengthB int64
		outcome          string
	)
	targets := []any{&voterID, &v.AID, &v.BID, &lengthA, &lengthB, &outcome, &v.tags, &v.shareable}
	if account != "" {
		voters := builder.Table(voter.Table).As("opener")
		selector.LeftJoin(voters).On(battles.C(battle.FieldVoterID), voters.C(voter.FieldID)).AppendSelect(voters.C(voter.FieldDeveloperID))
		targets = append(targets, &opener)
	}
	battle.And(where, battle.StatusEQ(battle.StatusVOTED), battle.UnratedReason(""))(selector)

	query, args := selector.Query()
	rows, err := s.db.Read.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		v.VoterID, v.opened = voterID.String, opener.String == account
		v.Bucket, v.Score = rating.LengthBucket(int(lengthA), int(lengthB)), rating.Outcome(outcome).Score()
		take(v)
	}
	return rows.Err()
}
