package jobs

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/measure"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
)

var profile = step{
	stages:  []record.StageName{record.StageProfile},
	prepare: claimEngines,
	do: func(ctx context.Context, j *job) (result, error) {
		p, err := measure.Profile(ctx, j.subject(), j.Measurements.Profile)
		if err == nil {
			err = j.addHardware(ctx, &p)
		}
		message := fmt.Sprintf("The target of %g s lies outside the measured latencies.", p.TargetSeconds)
		if p.ThroughputAtTarget != nil {
			message = fmt.Sprintf("%.2f replies a second at a mean latency of %g s.", *p.ThroughputAtTarget, p.TargetSeconds)
		}
		return result{says(message), func(ctx context.Context, tx *store.Tx) error {
			tx.Notify(submission.ChangeTopic)
			update := tx.Submission.Update().Where(entsub.ID(j.sub.ID)).SetProfile(&p).SetNillableThroughput(p.ThroughputAtTarget)
			if p.ThroughputAtTarget == nil {
				update.ClearThroughput()
			}
			return update.Exec(ctx)
		}}, err
	},
}

func (j *job) addHardware(ctx context.Context, p *record.Profile) error {
	models, err := j.Fleet.Held(ctx, j.sub.ID, hold.RoleEQ(hold.RoleMODEL))
	if err != nil {
		return err
	}
	cards := map[string]int{}
	for _, a := range models {
		status, err := j.Fleet.Status(ctx, a.ID)
		if err != nil {
			return err
		}
		// The members of a blend may share their cards.
		for name, n := range status.Hardware.GPUs {
			cards[name] = max(cards[name], n)
		}
		if h := status.Hardware; h.CPU != "" && len(h.GPUs) == 0 {
			p.CPU = new(fmt.Sprintf("%s, %s", h.CPU, count(h.Threads, "thread")))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(cards)) {
		p.GPUCounts = append(p.GPUCounts, record.GPUCount{Name: name, Count: cards[name]})
	}
	return nil
}
