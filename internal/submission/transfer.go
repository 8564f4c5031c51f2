package submission

import (
	"context"
	"errors"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Transfer hands an account's submissions and their runs on to another, whatever its quota, and returns their
// number. It is for admins. Names from battle logs stay with whoever imported them.
func (s *Service) Transfer(ctx context.Context, fromUID, toUID string) (int, error) {
	if err := viewer.Require(ctx); err != nil {
		return 0, err
	}
	return store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (int, error) {
		from, fromErr := auth.FindDeveloper(ctx, tx.Client, fromUID)
		to, toErr := auth.FindDeveloper(ctx, tx.Client, toUID)
		if err := errors.Join(fault.At(fromErr, "from"), fault.At(toErr, "to")); err != nil {
			return 0, err
		}
		if err := errors.Join(checkNewOwner(from, to), checkNothingBuilds(ctx, tx, from)); err != nil {
			return 0, err
		}
		theirs := entsub.And(entsub.DeveloperID(from.ID), entsub.KindNEQ(entsub.KindIMPORTED))
		if err := tx.PipelineRun.Update().Where(pipelinerun.HasSubmissionWith(theirs)).SetDeveloperID(to.ID).Exec(ctx); err != nil {
			return 0, fmt.Errorf("hand the runs on: %w", err)
		}
		tx.Notify(ChangeTopic)
		// A Hub token is a person's, and an idempotency key is unique only within an account.
		n, err := tx.Submission.Update().Where(theirs).SetDeveloperID(to.ID).ClearHubToken().ClearIdempotencyKey().Save(ctx)
		if err != nil {
			return 0, fmt.Errorf("hand the submissions on: %w", err)
		}
		return n, nil
	})
}

func checkNewOwner(from, to *ent.Developer) error {
	switch {
	case to.ID == from.ID:
		return fault.New(fault.InvalidInput, "%s has these submissions already.", to.UID).WithHint("Name another account.").At("to")
	case to.Role == viewer.Frontend:
		return fault.New(fault.InvalidState, "%s is a FRONTEND account, which cannot manage submissions.", to.UID).WithHint("Name a developer or an admin.").At("to")
	case to.DisabledAt != nil:
		return fault.New(fault.InvalidState, "%s is disabled.", to.UID).WithHint("Enable it first, or name another account.").At("to")
	}
	return nil
}

// checkNothingBuilds refuses while a run may still need the Hub token that a transfer drops.
func checkNothingBuilds(ctx context.Context, tx *store.Tx, owner *ent.Developer) error {
	building, err := tx.PipelineRun.Query().
		Where(pipelinerun.DeveloperID(owner.ID), pipelinerun.KindIn(pipelinerun.KindDEPLOY, pipelinerun.KindBUILD), run.Unfinished()).First(ctx)
	if ent.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("look for unfinished builds: %w", err)
	}
	return fault.New(fault.InvalidState, "The %s run %s of %s has not ended.", building.Kind, building.ID, owner.UID).
		WithHint("Wait for it, or end it with runCancel.").At("from")
}
