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
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
)

// SaveStressCheck stores a stress check, passed or not.
func SaveStressCheck(ctx context.Context, tx *store.Tx, id string, check record.StressCheck) error {
	if err := tx.Submission.Update().Where(entsub.ID(id)).SetStressCheck(&check).Exec(ctx); err != nil {
		return fmt.Errorf("save the stress check: %w", err)
	}
	return nil
}

// GoLive lets the submission of a deploy that has succeeded take battles, and queues those measurements of it.
// An experiment's variant gets none, since they would take longer than the experiment.
func (s *Service) GoLive(ctx context.Context, tx *store.Tx, deploy *ent.PipelineRun, measurements map[pipelinerun.Kind]bool) error {
	if err := Move(ctx, tx, deploy.SubmissionID, entsub.StatusDEPLOYED, Cause{Reason: statuschange.ReasonPipeline}); err != nil {
		return err
	}
	variant, err := tx.Submission.Query().Where(entsub.ID(deploy.SubmissionID), entsub.ExperimentIDNotNil()).Exist(ctx)
	if err != nil || variant {
		return err
	}
	for _, kind := range []pipelinerun.Kind{pipelinerun.KindSAFETY, pipelinerun.KindPROFILE, pipelinerun.KindEVALUATE} {
		if !measurements[kind] {
			continue
		}
		req := run.Request{Kind: kind, DeveloperID: deploy.DeveloperID, SubmissionID: deploy.SubmissionID, ParentID: deploy.ID}
		if _, err := s.runs.Start(ctx, tx, req); err != nil {
			return err
		}
	}
	return nil
}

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
