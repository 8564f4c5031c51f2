package submission

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
)

// change runs fn on one of the viewer's submissions as it stands in the transaction.
func (s *Service) change(ctx context.Context, slug string, fn func(context.Context, *store.Tx, *ent.Submission) (*ent.PipelineRun, error)) (Started, error) {
	sub, err := s.Own(ctx, slug)
	if err != nil {
		return Started{}, err
	}
	r, err := store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (*ent.PipelineRun, error) {
		sub, err := tx.Submission.Get(ctx, sub.ID)
		if err != nil {
			return nil, err
		}
		return fn(ctx, tx, sub)
	})
	if err != nil {
		return Started{}, fmt.Errorf("change %s: %w", sub.Slug, err)
	}
	if r != nil {
		return s.started(ctx, r)
	}
	sub, err = s.db.Read.Submission.Get(ctx, sub.ID)
	return Started{Submission: sub}, err
}

// Publish shows a private submission to everyone, which cannot be undone. It also has it join the pool or,
// as unlisted, stay out of it or leave it.
func (s *Service) Publish(ctx context.Context, slug string, unlisted bool) (Started, error) {
	return s.change(ctx, slug, func(ctx context.Context, tx *store.Tx, sub *ent.Submission) (*ent.PipelineRun, error) {
		if sub.ExperimentID != "" {
			return nil, fault.New(fault.InvalidState, "%s is a variant of the experiment %s.", sub.Slug, sub.ExperimentID).
				WithHint("Wait for it to win, or resubmit it.").At("submission")
		}
		hidden, err := sub.QueryMembers().Where(entsub.Private(true)).Exist(ctx)
		if err != nil {
			return nil, err
		}
		if hidden {
			return nil, errPrivateMember().At("submission")
		}
		// The request decides once more if the checks are still to finish.
		sub.Request.Private = new(false)
		tx.Notify(ChangeTopic)
		return nil, tx.Submission.Update().Where(entsub.ID(sub.ID)).SetPrivate(false).SetUnlisted(unlisted).SetRequest(sub.Request).Exec(ctx)
	})
}

// Deactivate takes a submission out of battles. It is torn down after the grace period.
func (s *Service) Deactivate(ctx context.Context, slug string) (Started, error) {
	return s.change(ctx, slug, func(ctx context.Context, tx *store.Tx, sub *ent.Submission) (*ent.PipelineRun, error) {
		return nil, Move(ctx, tx, sub.ID, entsub.StatusINACTIVE, byViewer(ctx, sub.DeveloperID))
	})
}

// Redeploy brings back an inactive, failed or torn-down submission, once its owner's access to the
// repos has been proven again. A token that is not empty replaces the stored one.
func (s *Service) Redeploy(ctx context.Context, slug string, hubToken *string) (Started, error) {
	return s.redeploy(ctx, slug, text(hubToken), "")
}

func (s *Service) redeploy(ctx context.Context, slug, token, parentID string) (Started, error) {
	sub, err := s.Own(ctx, slug)
	if err != nil {
		return Started{}, err
	}
	if err := requireDown(sub); err != nil {
		return Started{}, err
	}
	r := &recipe{}
	if sub.Kind == entsub.KindBASIC {
		a, err := s.reapply(ctx, sub, token)
		if err != nil {
			return Started{}, err
		}
		r, err = s.checkInTime(ctx, a)
		if err != nil {
			return Started{}, err
		}
	}
	return s.change(ctx, sub.Slug, func(ctx context.Context, tx *store.Tx, sub *ent.Submission) (*ent.PipelineRun, error) {
		if err := s.checkQuota(ctx, tx.Client, sub.DeveloperID); err != nil {
			return nil, err
		}
		if token != "" {
			if err := tx.Submission.Update().Where(entsub.ID(sub.ID)).SetHubToken(s.vault.Seal(token)).Exec(ctx); err != nil {
				return nil, err
			}
		}
		return s.deployAgain(ctx, tx, sub, r, byViewer(ctx, sub.DeveloperID), parentID)
	})
}

// BringBack redeploys a submission for the server's own reason. Its run proves the owner's access.
func (s *Service) BringBack(ctx context.Context, tx *store.Tx, id string, cause Cause) (*ent.PipelineRun, error) {
	sub, err := tx.Submission.Get(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("read the submission to bring back: %w", err)
	}
	return s.deployAgain(ctx, tx, sub, &recipe{}, cause, "")
}

func (s *Service) deployAgain(ctx context.Context, tx *store.Tx, sub *ent.Submission, r *recipe, cause Cause, parentID string) (*ent.PipelineRun, error) {
	if err := requireDown(sub); err != nil {
		return nil, err
	}
	if err := Move(ctx, tx, sub.ID, entsub.StatusPENDING, cause); err != nil {
		return nil, err
	}
	// A variant that is brought back is a submission like any other.
	if err := tx.Submission.Update().Where(entsub.ID(sub.ID)).ClearExperimentID().Exec(ctx); err != nil {
		return nil, err
	}
	var err error
	switch sub.Kind {
	case entsub.KindBASIC:
		err = r.store(ctx, tx, sub.ID)
	case entsub.KindBLEND:
		err = holdMembers(ctx, tx, sub.ID)
	}
	if err != nil {
		return nil, err
	}
	req := run.For(pipelinerun.KindDEPLOY, sub)
	req.ParentID = parentID
	return s.runs.Start(ctx, tx, req)
}

func requireDown(sub *ent.Submission) error {
	switch sub.Status {
	case entsub.StatusINACTIVE, entsub.StatusFAILED, entsub.StatusTORNDOWN:
		return nil
	}
	return fault.New(fault.InvalidState, "%s is %s already.", sub.Slug, sub.Status).
		WithHint("Only an INACTIVE, FAILED or TORNDOWN submission can be redeployed.").At("submission")
}
