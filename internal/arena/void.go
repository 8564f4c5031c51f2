package arena

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/arena/counter"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// recountWithin is how long a request waits for its recount.
const recountWithin = time.Minute

// Void takes a voter's votes, past and future, out of every rating and open verdict. It returns after the
// recount, with the number of votes that it took out. Only an admin may name another account than their own.
func (s *Service) Void(ctx context.Context, name string, uid *string) (int, error) {
	byAdmin := viewer.From(ctx).IsAdmin()
	return s.recount(ctx, name, uid, "", func(v *ent.Voter, update *ent.VoterUpdateOne) error {
		update.SetNillableVoidedAt(cmp.Or(v.VoidedAt, new(time.Now()))).SetVoidedByAdmin(byAdmin || v.VoidedByAdmin)
		return nil
	})
}

// Restore undoes Void, and returns the number of votes that it put back.
func (s *Service) Restore(ctx context.Context, name string, uid *string) (int, error) {
	byAdmin := viewer.From(ctx).IsAdmin()
	return s.recount(ctx, name, uid, record.Voided, func(v *ent.Voter, update *ent.VoterUpdateOne) error {
		if v.VoidedByAdmin && !byAdmin {
			return fault.New(fault.Forbidden, "An admin has voided this voter.").WithHint("Ask an admin to restore them.").At("voter")
		}
		update.ClearVoidedAt().SetVoidedByAdmin(false)
		return nil
	})
}

// recount changes a voter and waits for the counts to follow. It returns how many of their votes had the unrated reason given.
func (s *Service) recount(
	ctx context.Context, name string, uid *string, from record.UnratedReason, change func(*ent.Voter, *ent.VoterUpdateOne) error,
) (votes int, err error) {
	who, err := s.managedVoter(ctx, name, orEmpty(uid))
	if err != nil {
		return 0, err
	}
	var v *ent.Voter
	err = s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		v, err = tx.Voter.Query().Where(who.row(), store.Lock).Only(ctx)
		if err != nil {
			return err
		}
		update := tx.Voter.UpdateOne(v)
		if err := change(v, update); err != nil {
			return err
		}
		if err := update.Exec(ctx); err != nil {
			return err
		}
		votes, err = tx.Battle.Query().Where(battle.VoterID(v.ID), battle.StatusEQ(battle.StatusVOTED), battle.UnratedReason(from)).Count(ctx)
		if err != nil {
			return err
		}
		// These are never rated, but may count in experiments.
		unlisted, err := tx.Battle.Query().Where(battle.VoterID(v.ID), battle.StatusEQ(battle.StatusVOTED), battle.UnratedReason(record.Unlisted)).Exist(ctx)
		if err != nil || votes == 0 && !unlisted {
			return err
		}
		return counter.EnqueueRecount(ctx, tx, v.ID)
	})
	if ent.IsNotFound(err) {
		return 0, fault.New(fault.NotFound, "This account has no voter %.80q.", name).
			WithHint("Check the name, and for a voter of another account set developer.").At("voter")
	}
	if err != nil {
		return 0, fmt.Errorf("void or restore a voter: %w", err)
	}

	defer s.Segments.Forget()
	waiting, cancel := context.WithTimeout(ctx, recountWithin)
	defer cancel()
	err = s.counter.AwaitRecount(waiting, v.ID)
	if errors.Is(err, context.DeadlineExceeded) {
		return 0, fault.New(fault.Timeout, "The change is stored, and its recount is still going on after %s.", recountWithin).
			WithHint("It will end by itself. Send the same request again to wait for it.").Retry(0)
	}
	return votes, err
}
