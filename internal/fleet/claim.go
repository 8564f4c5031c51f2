package fleet

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
)

// Claim makes the run the only one that builds or measures these artifacts, and reports whether it
// could. It takes all or none, so runs cannot wait for each other in a ring. A claim ends with its
// run, which lets another take over after a cancel.
func Claim(ctx context.Context, tx *store.Tx, runID string, artifacts []*ent.Artifact) (bool, error) {
	ids := make([]string, len(artifacts))
	for i, a := range artifacts {
		ids[i] = a.ID
	}
	others, err := tx.Artifact.Query().Where(artifact.IDIn(ids...), artifact.WorkedOnByNEQ(runID)).
		Select(artifact.FieldWorkedOnBy).Strings(ctx)
	if err != nil {
		return false, fmt.Errorf("read the claims on artifacts: %w", err)
	}
	busy, err := tx.PipelineRun.Query().Where(pipelinerun.IDIn(others...), run.Unfinished()).Exist(ctx)
	if err != nil {
		return false, fmt.Errorf("find the runs that claim artifacts: %w", err)
	}
	if busy {
		return false, nil
	}
	if err := tx.Artifact.Update().Where(artifact.IDIn(ids...)).SetWorkedOnBy(runID).Exec(ctx); err != nil {
		return false, fmt.Errorf("claim artifacts: %w", err)
	}
	return true, nil
}

// ClaimUnbuilt is Claim for the artifacts, behind some holds of the run's submission, that are still to be built.
func ClaimUnbuilt(ctx context.Context, tx *store.Tx, r *ent.PipelineRun, which predicate.Hold) (missing []*ent.Artifact, claimed bool, err error) {
	missing, err = tx.Artifact.Query().Where(unbuilt(), artifact.HasHoldsWith(hold.SubmissionID(r.SubmissionID), which)).All(ctx)
	if err != nil {
		return nil, false, fmt.Errorf("find unbuilt artifacts: %w", err)
	}
	claimed, err = Claim(ctx, tx, r.ID, missing)
	return missing, claimed, err
}

func unbuilt() predicate.Artifact { return artifact.StatusEQ(artifact.StatusPENDING) }
