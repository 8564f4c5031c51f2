package submission

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/statuschange"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Teardown frees all that a submission holds, and deactivates it first if need be. Asking again
// returns the same run.
func (s *Service) Teardown(ctx context.Context, slug string) (Started, error) {
	return s.change(ctx, slug, func(ctx context.Context, tx *store.Tx, sub *ent.Submission) (*ent.PipelineRun, error) {
		return s.teardown(ctx, tx, sub, byViewer(ctx, sub.DeveloperID))
	})
}

func (s *Service) teardown(ctx context.Context, tx *store.Tx, sub *ent.Submission, cause Cause) (*ent.PipelineRun, error) {
	last, err := sub.QueryRuns().Where(pipelinerun.KindEQ(pipelinerun.KindTEARDOWN)).Order(ent.Desc(pipelinerun.FieldID)).First(ctx)
	if ent.MaskNotFound(err) != nil {
		return nil, fmt.Errorf("find the last teardown: %w", err)
	}
	if sub.Status == entsub.StatusTORNDOWN || (last != nil && !run.Finished(last)) {
		return last, nil
	}
	if sub.Status != entsub.StatusFAILED {
		if err := Move(ctx, tx, sub.ID, entsub.StatusINACTIVE, cause); err != nil {
			return nil, err
		}
	}

	others, err := sub.QueryRuns().Where(run.Unfinished()).IDs(ctx)
	if err != nil {
		return nil, fmt.Errorf("find unfinished runs: %w", err)
	}
	for _, id := range others {
		if err := s.runs.Cancel(ctx, tx, id, "The submission is being torn down."); err != nil {
			return nil, err
		}
	}
	if err := fleet.Release(ctx, tx, sub.ID); err != nil {
		return nil, err
	}
	argument, _ := json.Marshal(cause) // It holds only strings.
	req := run.For(pipelinerun.KindTEARDOWN, sub)
	req.Argument = string(argument)
	return s.runs.Start(ctx, tx, req)
}

// FinishTeardown records the end of a teardown run, for the reason that it was started with.
func FinishTeardown(ctx context.Context, tx *store.Tx, r *ent.PipelineRun) error {
	var cause Cause
	if err := json.Unmarshal([]byte(r.Argument), &cause); err != nil {
		return fmt.Errorf("read the cause of the teardown: %w", err)
	}
	return Move(ctx, tx, r.SubmissionID, entsub.StatusTORNDOWN, cause)
}

// teardownPause keeps a teardown that fails from being started again at every sweep.
const teardownPause = 10 * time.Minute

// Sweep tears down the submissions whose grace period is over. The variants of experiments have none.
func (s *Service) Sweep(ctx context.Context) error {
	now := time.Now()
	due := entsub.And(
		entsub.StatusIn(entsub.StatusINACTIVE, entsub.StatusFAILED), entsub.KindNEQ(entsub.KindIMPORTED),
		entsub.Or(entsub.StatusChangedAtLT(now.Add(-s.config.TeardownAfter)), entsub.ExperimentIDNotNil()), entsub.Not(tearingDown()),
		entsub.Not(entsub.HasRunsWith(
			pipelinerun.KindEQ(pipelinerun.KindTEARDOWN), pipelinerun.StatusEQ(pipelinerun.StatusFAILED), pipelinerun.FinishedAtGT(now.Add(-teardownPause)),
		)),
	)
	return s.each(ctx, due, func(ctx context.Context, tx *store.Tx, sub *ent.Submission) error {
		detail := fmt.Sprintf("It was %s for the grace period of %s.", sub.Status, s.config.TeardownAfter)
		if sub.ExperimentID != "" {
			detail = fmt.Sprintf("It was a variant of the experiment %s, and has not won.", sub.ExperimentID)
		}
		_, err := s.teardown(ctx, tx, sub, Cause{Reason: statuschange.ReasonPipeline, Detail: detail})
		return err
	})
}

// each runs fn, in a transaction of its own, on every submission that still matches in it.
func (s *Service) each(ctx context.Context, due predicate.Submission, fn func(context.Context, *store.Tx, *ent.Submission) error) error {
	ids, err := s.db.Read.Submission.Query().Where(due).IDs(viewer.System(ctx))
	if err != nil {
		return fmt.Errorf("find the submissions that are due: %w", err)
	}
	for _, id := range ids {
		err = errors.Join(err, s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			sub, err := tx.Submission.Query().Where(entsub.ID(id), due).Only(ctx)
			if err != nil {
				return ent.MaskNotFound(err)
			}
			return fn(ctx, tx, sub)
		}))
	}
	return err
}
