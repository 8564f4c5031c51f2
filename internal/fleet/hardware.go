package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/record"
)

// Hardware says what a submission's models run on at present. cpu is nil if all of them use GPUs.
func (s *Service) Hardware(ctx context.Context, submissionID string) (cpu *string, gpus []record.GPUCount, err error) {
	models, err := s.Served(ctx, submissionID, hold.RoleEQ(hold.RoleMODEL))
	if err != nil {
		return nil, nil, err
	}
	counts := map[string]int{}
	for _, a := range models {
		status, err := s.Status(ctx, a.ID)
		if err != nil {
			return nil, nil, fmt.Errorf("find the hardware of %s: %w", a.ID, err)
		}
		// The members of a blend may share their GPUs.
		for name, n := range status.Hardware.GPUs {
			counts[name] = max(counts[name], n)
		}
		if h := status.Hardware; h.CPU != "" && len(h.GPUs) == 0 {
			cpu = new(h.CPU + ", " + english.Plural(h.Threads, "thread", ""))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		gpus = append(gpus, record.GPUCount{Name: name, Count: counts[name]})
	}
	return cpu, gpus, nil
}
