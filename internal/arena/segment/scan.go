package segment

import (
	"context"

	"entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/rating"
)

// A vote is a battle that counts.
type vote struct {
	board.Vote
	// tags is as tag.Join made it.
	tags string
	// opened is set if the account of the scan opened the battle, or the scan has none.
	opened, shareable bool
	// unrated is empty, or record.Unlisted.
	unrated string
}

// rated matches the battles that the board rests on.
func rated() predicate.Battle { return battle.UnratedReason("") }

// ratedOrUnlisted also matches those that would be rated, had no seat been unlisted. A void leaves their reason as it is.
func ratedOrUnlisted() predicate.Battle {
	return battle.Or(rated(), battle.And(battle.UnratedReason(record.Unlisted), battle.HasVoterWith(voter.VoidedAtIsNil())))
}

// scan streams the matching battles, of which there may be a million: ent would hold them all. It never
// reads a battle without a vote, so no figure here tells who sits in an open one.
func (s *Service) scan(ctx context.Context, account string, where predicate.Battle, take func(vote)) error {
	builder := sql.Dialect(s.db.Dialect())
	battles := builder.Table(battle.Table)
	selector := builder.Select(battles.Columns(
		battle.FieldVoterID, battle.FieldAID, battle.FieldBID, battle.FieldLengthA, battle.FieldLengthB,
		battle.FieldOutcome, battle.FieldTags, battle.FieldShareable, battle.FieldUnratedReason,
	)...).From(battles)
	var (
		v                vote
		voterID, opener  sql.NullString
		lengthA, lengthB int64
		outcome          string
	)
	targets := []any{&voterID, &v.AID, &v.BID, &lengthA, &lengthB, &outcome, &v.tags, &v.shareable, &v.unrated}
	if account != "" {
		voters := builder.Table(voter.Table).As("opener")
		selector.LeftJoin(voters).On(battles.C(battle.FieldVoterID), voters.C(voter.FieldID)).AppendSelect(voters.C(voter.FieldDeveloperID))
		targets = append(targets, &opener)
	}
	battle.And(where, battle.StatusEQ(battle.StatusVOTED))(selector)

	return s.db.Stream(ctx, selector, targets, func() {
		v.VoterID, v.opened = voterID.String, opener.String == account
		v.Bucket, v.Score = rating.LengthBucket(int(lengthA), int(lengthB)), rating.Outcome(outcome).Score()
		take(v)
	})
}
