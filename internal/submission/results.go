package submission

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/statuschange"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
)

// SaveProfile stores a profile, and the throughput that the leaderboard shows.
func SaveProfile(ctx context.Context, tx *store.Tx, id string, profile record.Profile) error {
	tx.Notify(ChangeTopic)
	update := tx.Submission.Update().Where(entsub.ID(id)).SetProfile(&profile).SetNillableThroughput(profile.ThroughputAtTarget)
	if profile.ThroughputAtTarget == nil {
		update.ClearThroughput()
	}
	if err := update.Exec(ctx); err != nil {
		return fmt.Errorf("save the profile: %w", err)
	}
	return nil
}

// SaveEvaluation stores an evaluation.
func SaveEvaluation(ctx context.Context, tx *store.Tx, id string, evaluation record.Evaluation) error {
	if err := tx.Submission.Update().Where(entsub.ID(id)).SetEvaluation(&evaluation).Exec(ctx); err != nil {
		return fmt.Errorf("save the evaluation: %w", err)
	}
	return nil
}

// RunFailed makes a submission FAILED if the run that has failed is its deploy. No other run's failure changes a status.
func RunFailed(ctx context.Context, tx *store.Tx, r *ent.PipelineRun, stage record.StageName, cause *fault.Error) error {
	if r.Kind != pipelinerun.KindDEPLOY {
		return nil
	}
	detail := fmt.Sprintf("%s failed. %s", stage, cause.Message)
	return Move(ctx, tx, r.SubmissionID, entsub.StatusFAILED, Cause{Reason: statuschange.ReasonPipeline, Detail: detail})
}
