package fleet

import (
	"context"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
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
		return false, err
	}
	busy, err := tx.PipelineRun.Query().Where(pipelinerun.IDIn(others...), run.Unfinished()).Exist(ctx)
	if err != nil || busy {
		return false, err
	}
	return true, tx.Artifact.Update().Where(artifact.IDIn(ids...)).SetWorkedOnBy(runID).Exec(ctx)
}
