package jobs

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
)

// The holds were released when the run was started. What is left to do concerns only the artifacts
// whose last hold that was.

var undeploy = step{
	stages: []record.StageName{record.StageUndeploy},
	do: func(ctx context.Context, j *job) (result, error) {
		released, err := j.eachReleased(ctx, j.Fleet.Undeploy)
		if len(released) == 0 {
			return result{messages: says("No engine was this submission's alone.")}, err
		}
		return result{messages: says(fmt.Sprintf("Undeployed %s.", count(len(released), "artifact")))}, err
	},
}

var deleteArtifacts = step{
	stages: []record.StageName{record.StageDeleteArtifacts},
	do: func(ctx context.Context, j *job) (result, error) {
		released, err := j.eachReleased(ctx, j.Fleet.Delete)
		message := fmt.Sprintf("Deleted %s.", count(len(released), "artifact"))
		if len(released) == 0 {
			message = "No artifact was this submission's alone."
		}
		return result{says(message), func(ctx context.Context, tx *store.Tx) error { return submission.FinishTeardown(ctx, tx, j.run) }}, err
	},
}

func (j *job) eachReleased(ctx context.Context, fn func(context.Context, *ent.Artifact) error) ([]*ent.Artifact, error) {
	released, err := j.Fleet.Released(ctx, j.sub.ID)
	if err != nil {
		return nil, err
	}
	for i, a := range released {
		if err := fn(ctx, a); err != nil {
			return nil, err
		}
		j.progress("artifacts")(i+1, len(released))
	}
	return released, nil
}
