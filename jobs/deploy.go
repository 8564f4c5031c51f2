package jobs

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/run"
)

// maxRebuilds bounds how often a store that damages what it is given gets another chance.
const maxRebuilds = 2

var deploy = step{
	stages:  []record.StageName{record.StageDeploy},
	prepare: skipForEndpoint,
	do: func(ctx context.Context, j *job) (result, error) {
		artifacts, err := j.Fleet.Served(ctx, j.sub.ID, fleet.Serving())
		if err != nil {
			return result{}, err
		}
		for i, a := range artifacts {
			j.progress("engines")(i, len(artifacts))
			if err := j.startEngine(ctx, a); err != nil {
				return result{}, err
			}
		}
		j.progress("engines")(len(artifacts), len(artifacts))
		return result{messages: says(fmt.Sprintf("%s ready.", count(len(artifacts), "engine")))}, nil
	},
}

// startEngine waits until the engine is ready. Damaged files are a transient fault, up to maxRebuilds.
func (j *job) startEngine(ctx context.Context, a *ent.Artifact) error {
	err := j.Fleet.DeployOrDiscard(ctx, a, func(reason string) { j.waiting(ctx, reason) }, j.write)
	if fault.Is(err, fault.ArtifactCorrupt) && run.Stage(j.run, j.step.stages[0]).Attempt < maxRebuilds {
		return fault.As(err).Retry(0)
	}
	return err
}
