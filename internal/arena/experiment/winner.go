package experiment

import (
	"context"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/aliaschange"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/submission"
)

// keepWinner gives the winner the alias and the warnings that are due, and saves a variant from its teardown.
func (st *state) keepWinner(ctx context.Context) error {
	winner, err := st.tx.Submission.Get(ctx, st.WinnerID)
	if err != nil {
		return err
	}
	if err := st.warnOfSegments(ctx, winner); err != nil {
		return fmt.Errorf("break the winner's record down: %w", err)
	}
	if err := st.promote(ctx, winner); err != nil {
		return fmt.Errorf("move the alias: %w", err)
	}
	if winner.ExperimentID == "" {
		return nil
	}
	// The battles of an alias's app would no longer be rated if its new target stayed out of the pool.
	inPool, err := st.tx.Submission.Query().Where(entsub.ID(st.AID), entsub.Private(false), entsub.Unlisted(false)).Exist(ctx)
	if err != nil {
		return err
	}
	return submission.KeepVariant(ctx, st.tx, winner.ID, st.Promoted && inPool)
}

func (st *state) promote(ctx context.Context, winner *ent.Submission) error {
	if st.Promote == nil {
		return nil
	}
	target, err := aliasTarget(ctx, st.tx, *st.Promote)
	if err != nil || target == winner.ID {
		return err
	}
	notMoved := fmt.Sprintf("The alias %s has not gone to %s.", *st.Promote, winner.Slug)
	obstacle, err := st.obstacle(ctx, target, winner)
	if err != nil {
		return err
	}
	if obstacle != "" {
		st.Warnings = append(st.Warnings, notMoved+" "+obstacle+" Move it with aliasSet if you still want to.")
		return nil
	}
	err = submission.MoveAlias(ctx, st.tx, submission.AliasMove{
		Name: *st.Promote, SubmissionID: winner.ID, Detail: fmt.Sprintf("It won the experiment %s.", st.ID),
	})
	if f := fault.As(err); f != nil && !f.Passing {
		st.Warnings = append(st.Warnings, notMoved+" "+f.Message)
		return nil
	}
	st.Promoted = err == nil
	return err
}

// obstacle says why the alias, which has that target, must not go to the winner. It is empty if it may.
func (st *state) obstacle(ctx context.Context, targetID string, winner *ent.Submission) (string, error) {
	changed, err := st.tx.AliasChange.Query().Where(aliaschange.Name(*st.Promote), aliaschange.CreatedAtGT(st.CreatedAt)).Exist(ctx)
	if err != nil {
		return "", err
	}
	servesApps, err := st.tx.Submission.Query().Where(entsub.ID(targetID), entsub.Private(false)).Exist(ctx)
	if err != nil {
		return "", err
	}
	switch {
	// Whoever changed it, perhaps by a rollback, knew something that this experiment does not.
	case changed || targetID != st.PromoteFromID:
		return "It was changed while the experiment was under way.", nil
	case servesApps && winner.Private:
		return "That is private, so an app could no longer use the alias.", nil
	case slices.Contains(st.ungated, winner.ID):
		return "That has not passed the safety gate.", nil
	}
	return "", nil
}
