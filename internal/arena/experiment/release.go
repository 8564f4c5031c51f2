package experiment

import (
	"context"

	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/statuschange"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
)

var noLongerNeeded = submission.Cause{Reason: statuschange.ReasonABTest, Detail: "Its experiment no longer needs it."}

// protected matches the submissions that an experiment has taken and that are not on their way to being deployed.
func protected() predicate.Submission {
	return entsub.And(entsub.ReturnsToNotNil(), entsub.StatusNEQ(entsub.StatusPENDING))
}

// standingVariant matches the variants that are not on their way to being torn down.
func standingVariant() predicate.Submission {
	return entsub.And(entsub.ExperimentIDNotNil(), entsub.StatusIn(entsub.StatusPENDING, entsub.StatusDEPLOYED, entsub.StatusPROTECTED))
}

// needs returns the incumbent and the contending challengers.
func (st *state) needs() []string {
	ids := []string{st.AID}
	for _, arm := range Contending(st.ABTest) {
		ids = append(ids, arm.SubmissionID)
	}
	return ids
}

// inUse returns the submissions that any experiment needs, and those of them that one protects.
func inUse(ctx context.Context, tx *store.Tx) (needed, shielded []string, err error) {
	states, err := load(ctx, tx, Unfinished())
	for _, st := range states {
		needed = append(needed, st.needs()...)
		if isLive(st.ABTest) && st.Status != entabtest.StatusQUEUED {
			shielded = append(shielded, st.needs()...)
		}
	}
	return needed, shielded, err
}

// release deactivates the variants that no experiment needs, which has them torn down, and gives back their former status
// to the submissions that none protects.
func release(ctx context.Context, tx *store.Tx) error {
	needed, shielded, err := inUse(ctx, tx)
	if err != nil {
		return err
	}
	variants, err := tx.Submission.Query().Where(standingVariant(), entsub.StatusNEQ(entsub.StatusPENDING), entsub.IDNotIn(needed...)).WithAliases().All(ctx)
	if err != nil {
		return err
	}
	for _, sub := range variants {
		if err := discard(ctx, tx, sub); err != nil {
			return err
		}
	}
	subs, err := tx.Submission.Query().Where(protected(), entsub.IDNotIn(shielded...)).WithAliases().All(ctx)
	if err != nil {
		return err
	}
	for _, sub := range subs {
		if err := unprotect(ctx, tx, sub); err != nil {
			return err
		}
	}
	return nil
}

// discard spares a variant that an admin has given an alias meanwhile.
func discard(ctx context.Context, tx *store.Tx, variant *ent.Submission) error {
	if len(variant.Edges.Aliases) > 0 {
		return submission.KeepVariant(ctx, tx, variant.ID, false)
	}
	return submission.Move(ctx, tx, variant.ID, entsub.StatusINACTIVE, noLongerNeeded)
}

func unprotect(ctx context.Context, tx *store.Tx, sub *ent.Submission) error {
	to := entsub.Status(*sub.ReturnsTo)
	if len(sub.Edges.Aliases) > 0 {
		to = entsub.StatusDEPLOYED
	}
	if sub.Status == entsub.StatusPROTECTED || sub.Status == entsub.StatusDEPLOYED {
		if err := submission.Move(ctx, tx, sub.ID, to, noLongerNeeded); err != nil {
			return err
		}
	}
	return tx.Submission.Update().Where(entsub.ID(sub.ID)).ClearReturnsTo().Exec(ctx)
}

// cancelNeedlessDeploys spares the engines the variants of an experiment that ended before they were deployed.
func (s *Service) cancelNeedlessDeploys(ctx context.Context, tx *store.Tx) error {
	needed, _, err := inUse(ctx, tx)
	if err != nil {
		return err
	}
	ids, err := tx.Submission.Query().Where(standingVariant(), entsub.StatusEQ(entsub.StatusPENDING), entsub.IDNotIn(needed...)).IDs(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if err := s.submissions.CancelDeploy(ctx, tx, id, noLongerNeeded); err != nil {
			return err
		}
	}
	return nil
}
