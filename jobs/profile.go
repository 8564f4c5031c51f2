package jobs

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/measure"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
)

var profile = step{
	stages:  []record.StageName{record.StageProfile},
	prepare: claimEngines,
	do: func(ctx context.Context, j *job) (result, error) {
		p, err := measure.Profile(ctx, j.subject(), j.Measurements.Profile)
		if err != nil {
			return result{}, err
		}
		p.CPU, p.GPUCounts, err = j.Fleet.Hardware(ctx, j.sub.ID)
		if err != nil {
			return result{}, err
		}
		message := fmt.Sprintf("The target of %g s lies outside the measured latencies.", p.TargetSeconds)
		if p.ThroughputAtTarget != nil {
			message = fmt.Sprintf("%.2f replies a second at a mean latency of %g s.", *p.ThroughputAtTarget, p.TargetSeconds)
		}
		return result{says(message), func(ctx context.Context, tx *store.Tx) error {
			return submission.SaveProfile(ctx, tx, j.sub.ID, p)
		}}, nil
	},
}
