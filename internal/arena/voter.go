package arena

import (
	"context"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/battletext"
	"github.com/tiltyard/tiltyard/ent/developer"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

const maxNameBytes = 200

// An identity is a voter: a name within one account. The empty name is the account itself.
type identity struct{ developerID, name string }

func (who identity) row() predicate.Voter {
	return voter.And(voter.DeveloperID(who.developerID), voter.Name(who.name))
}

func (who identity) is(v *ent.Voter) bool {
	return v != nil && v.DeveloperID == who.developerID && v.Name == who.name
}

// identify returns the voter that the viewer acts for.
func identify(ctx context.Context, named *string) (identity, error) {
	if err := viewer.Require(ctx, viewer.Developer, viewer.Frontend); err != nil {
		return identity{}, err
	}
	v, name := viewer.From(ctx), text(named)
	switch {
	case v.Voter != "":
		if name != "" && name != v.Voter {
			return identity{}, fault.New(fault.Forbidden, "This token is bound to another voter.").WithHint("Leave voter out.").At("voter")
		}
		return identity{v.DeveloperID, v.Voter}, nil
	case v.Role == viewer.Developer:
		if name != "" && name != v.UID {
			return identity{}, fault.New(fault.Forbidden, "A developer votes only as themselves.").
				WithHint("Leave voter out, or use a FRONTEND key.").At("voter")
		}
		return identity{developerID: v.DeveloperID}, nil
	case v.Role == viewer.Frontend && name == "":
		return identity{}, fault.New(fault.InvalidInput, "A FRONTEND key acts for an end user, and none is named.").
			WithHint("Set voter to your own id for that user.").At("voter")
	}
	return identity{v.DeveloperID, name}, checkName("voter", name)
}

func checkName(field, name string) error {
	if len(name) > maxNameBytes {
		return fault.New(fault.LimitExceeded, "%s has %d bytes.", field, len(name)).WithHint("Use at most %d.", maxNameBytes).At(field)
	}
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fault.New(fault.InvalidInput, "%s has a control character.", field).WithHint("Use printable text.").At(field)
	}
	return nil
}

// Erase deletes a voter and the text of their battles, and returns how many battles those were.
// The counts stay. Only an admin may name another account than their own.
func (s *Service) Erase(ctx context.Context, name string, uid *string) (erased int, err error) {
	who, err := s.toErase(ctx, name, text(uid))
	for done := false; !done && err == nil; {
		err = s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			v, err := tx.Voter.Query().Where(who.row()).Only(ctx)
			if done = ent.IsNotFound(err); err != nil {
				return ent.MaskNotFound(err)
			}
			ids, err := tx.Battle.Query().Where(battle.VoterID(v.ID)).Limit(rowsPerWrite).IDs(ctx)
			if err == nil {
				err = forget(ctx, tx, ids)
			}
			if erased += len(ids); err != nil || len(ids) == rowsPerWrite {
				return err
			}
			done = true
			return tx.Voter.DeleteOne(v).Exec(ctx)
		})
	}
	return erased, err
}

func (s *Service) toErase(ctx context.Context, name, uid string) (identity, error) {
	v := viewer.From(ctx)
	if err := viewer.Require(ctx, viewer.Frontend); err != nil {
		return identity{}, err
	}
	switch {
	case v.Voter != "":
		// Erasure also resets the voter's limits.
		return identity{}, fault.New(fault.Forbidden, "A voter's token cannot erase.").WithHint("Use the FRONTEND key itself.")
	case uid == "" || uid == v.UID:
		return identity{v.DeveloperID, name}, checkName("voter", name)
	case !v.IsAdmin():
		return identity{}, fault.New(fault.Forbidden, "Only an admin may erase the voters of another account.").At("developer")
	}
	id, err := s.db.Read.Developer.Query().Where(developer.UID(uid)).OnlyID(ctx)
	if ent.IsNotFound(err) {
		return identity{}, fault.New(fault.NotFound, "There is no developer %.80q.", uid).At("developer")
	}
	if err != nil {
		return identity{}, err
	}
	return identity{id, name}, checkName("voter", name)
}

func forget(ctx context.Context, tx *store.Tx, battleIDs []string) error {
	if _, err := tx.BattleText.Delete().Where(battletext.IDIn(battleIDs...)).Exec(ctx); err != nil {
		return err
	}
	err := tx.Battle.Update().Where(battle.IDIn(battleIDs...), battle.StatusEQ(battle.StatusOPEN)).
		SetStatus(battle.StatusSKIPPED).SetClosedAt(time.Now()).Exec(ctx)
	if err != nil {
		return err
	}
	return tx.Battle.Update().Where(battle.IDIn(battleIDs...)).
		ClearVoterID().ClearIdempotencyKey().ClearIdempotencyHash().SetShareable(false).Exec(ctx)
}

func text(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}
