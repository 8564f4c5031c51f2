package fleet

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/learnedreward"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
)

// A pin is to a run that has no submission what a hold is to a submission. It keeps an artifact and its engine until
// the run ends, however that happens.
func pinned() predicate.Artifact { return artifact.HasPinsWith(run.Unfinished()) }

// unheld matches the live artifacts that no submission, learned reward or run keeps.
func unheld() predicate.Artifact {
	ready := learnedreward.StatusEQ(learnedreward.StatusREADY)
	return artifact.And(artifact.KeyNotNil(), artifact.Not(artifact.Or(artifact.HasHolds(), artifact.HasRewardsWith(ready), pinned())))
}

// Pin keeps an artifact for a run.
func Pin(ctx context.Context, tx *store.Tx, runID, artifactID string) error {
	a, err := tx.Artifact.Query().Where(artifact.ID(artifactID), artifact.KeyNotNil()).Only(ctx)
	if ent.IsNotFound(err) {
		return fault.New(fault.InvalidState, "A model that the run needs has just been deleted.").Retry(0)
	}
	if err != nil {
		return fmt.Errorf("find the artifact to pin: %w", err)
	}
	done, err := a.QueryPins().Where(pipelinerun.ID(runID)).Exist(ctx)
	if err != nil {
		return fmt.Errorf("read the pins of %s: %w", a.ID, err)
	}
	if done {
		return nil
	}
	if err := a.Update().AddPinIDs(runID).Exec(ctx); err != nil {
		return fmt.Errorf("pin %s: %w", a.ID, err)
	}
	return nil
}

// ServePinned pins a built artifact for a run, and returns once its engine is ready.
func (s *Service) ServePinned(ctx context.Context, runID string, a *ent.Artifact, waiting func(reason string), write WriteFunc) error {
	manifest, err := s.Render(ctx, a)
	if err != nil {
		return err
	}
	err = write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := Pin(ctx, tx, runID, a.ID); err != nil {
			return err
		}
		return SaveDeployment(ctx, tx, a, manifest)
	})
	if err != nil {
		return err
	}
	return s.DeployOrDiscard(ctx, a, waiting, write)
}

// releaseUnheld marks the artifacts whose last keeper was a run that has ended, or a reward that has been deleted.
func (s *Service) releaseUnheld(ctx context.Context) error {
	found, err := s.db.Read.Artifact.Query().Where(unheld()).Exist(ctx)
	if err != nil {
		return fmt.Errorf("find unheld artifacts: %w", err)
	}
	if !found {
		return nil
	}
	return s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return markUnheld(ctx, tx, "") })
}
