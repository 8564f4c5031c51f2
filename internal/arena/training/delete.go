package training

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/learnedreward"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Delete removes the weights of one of the viewer's rewards, and cancels its run. The row stays, so that its slug never
// comes to mean another. The fleet's sweep frees the backbone.
func (s *Service) Delete(ctx context.Context, slug string) (*ent.LearnedReward, error) {
	r, err := s.own(ctx, slug)
	if err != nil {
		return nil, err
	}
	if r.Slug != slug {
		return nil, fault.New(fault.InvalidInput, "%s is a name, which all its versions share.", slug).WithHint("Give the slug of one, such as %s.", r.Slug).At("reward")
	}
	err = s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := requireUnused(ctx, tx, slug); err != nil {
			return err
		}
		runs, err := tx.PipelineRun.Query().Where(pipelinerun.KindEQ(pipelinerun.KindTRAIN), pipelinerun.Argument(r.ID), run.Unfinished()).IDs(ctx)
		if err != nil {
			return err
		}
		for _, runID := range runs {
			if err := s.runs.Cancel(ctx, tx, runID, fmt.Sprintf("%s has deleted the reward.", viewer.From(ctx).UID)); err != nil {
				return err
			}
		}
		deleted, err := tx.LearnedReward.UpdateOneID(r.ID).SetStatus(learnedreward.StatusDELETED).ClearWeights().ClearArtifactID().Save(ctx)
		if err != nil {
			return err
		}
		if err := handScheduleBack(ctx, tx, deleted); err != nil {
			return err
		}
		return deleteFileUnlessInUse(ctx, tx, r.Request.PairsFile)
	})
	if err != nil {
		return nil, fmt.Errorf("delete %s: %w", slug, err)
	}
	return s.get(ctx, r.ID)
}

// requireUnused counts, and names no submission, since a default reward ranks those of other accounts.
func requireUnused(ctx context.Context, tx *store.Tx, slug string) error {
	kept := entsub.StatusNEQ(entsub.StatusTORNDOWN)
	users, err := tx.Submission.Query().Where(submission.RanksWith(slug), entsub.Or(kept, entsub.HasBlendsWith(kept))).Count(ctx)
	if err != nil {
		return err
	}
	if users > 0 {
		return fault.New(fault.InvalidState, "%s ranks the candidates of submissions: %d in all.", slug, users).
			WithHint("Tear them down first, with their blends. Their learnedReward names it.").At("reward")
	}
	return nil
}

// handScheduleBack passes a deleted version's schedule to the newest other that can be repeated, if there is one.
func handScheduleBack(ctx context.Context, tx *store.Tx, deleted *ent.LearnedReward) error {
	if deleted.NextTrainingAt == nil {
		return nil
	}
	if err := endSchedule(ctx, tx, deleted); err != nil {
		return err
	}
	others, err := tx.LearnedReward.Query().Where(sameName(deleted), learnedreward.StatusNEQ(learnedreward.StatusDELETED)).
		Order(ent.Desc(learnedreward.FieldVersion)).Select(learnedreward.FieldRequest).All(ctx)
	if err != nil {
		return err
	}
	for _, other := range others {
		if other.Request.PairsFile == "" {
			return tx.LearnedReward.UpdateOneID(other.ID).SetRetrainEveryHours(*deleted.RetrainEveryHours).SetNextTrainingAt(*deleted.NextTrainingAt).Exec(ctx)
		}
	}
	return nil
}
