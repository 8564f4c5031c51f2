package jobs

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/arena/training"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/store"
)

const styleOnly = "The reward reads style only."

var collect = step{
	stages: []record.StageName{record.StageCollect},
	do: func(ctx context.Context, j *job) (result, error) {
		summary, err := j.Training.Collect(ctx, j.training())
		return result{messages: says(summary)}, err
	},
}

var backbone = step{
	stages: []record.StageName{record.StageBackbone},
	prepare: func(ctx context.Context, j *job) (string, error) {
		a, err := j.Training.PinBackbone(ctx, j.training())
		if err != nil || a == nil {
			return styleOnly, err
		}
		if a.Status != artifact.StatusPENDING {
			return "", nil
		}
		return "", j.write(ctx, func(ctx context.Context, tx *store.Tx) error {
			claimed, err := fleet.Claim(ctx, tx, j.run.ID, []*ent.Artifact{a})
			if err == nil && !claimed {
				return wait("Waiting for another run, which is building the same weights.")
			}
			return err
		})
	},
	do: func(ctx context.Context, j *job) (result, error) {
		a, err := j.Training.PinBackbone(ctx, j.training())
		if err != nil {
			return result{}, err
		}
		if a.Status == artifact.StatusPENDING {
			a, err = j.buildBackbone(ctx, a)
			if err != nil {
				return result{}, err
			}
		}
		return result{messages: says(fmt.Sprintf("The backbone is %s.", fleet.BackboneOf(a)))}, j.serveAside(ctx, a)
	},
}

func (j *job) buildBackbone(ctx context.Context, a *ent.Artifact) (*ent.Artifact, error) {
	if err := j.Fleet.Room(ctx, []*ent.Artifact{a}); err != nil {
		return nil, err
	}
	c, err := j.Training.BackboneSource(ctx, j.training(), a)
	if err != nil {
		return nil, err
	}
	j.say(ctx, "Building %s: %s in, %s out.", fleet.BackboneOf(a), size(c.SourceBytes()), size(a.Weights.Size))
	return j.buildFrom(ctx, a, c)
}

var readStates = step{
	stages: []record.StageName{record.StageRead},
	prepare: func(ctx context.Context, j *job) (string, error) {
		has, err := j.Training.HasBackbone(ctx, j.training())
		if has {
			return "", nil
		}
		return styleOnly, err
	},
	do: func(ctx context.Context, j *job) (result, error) {
		summary, err := j.Training.Read(ctx, j.training())
		return result{messages: says(summary)}, err
	},
}

var fit = step{
	stages: []record.StageName{record.StageFit},
	do: func(ctx context.Context, j *job) (result, error) {
		summary, publish, err := j.Training.Fit(ctx, j.training())
		return result{says(summary), publish}, err
	},
}

func (j *job) training() training.Work {
	return training.Work{
		RewardID: j.run.Argument, RunID: j.run.ID, Write: j.write, Log: j.say,
		Progress: func(done, total int, unit string) { j.progress(unit)(done, total) },
	}
}
