package pairs

import (
	"context"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/comparison"
	"github.com/tiltyard/tiltyard/ent/recordedreply"
	"github.com/tiltyard/tiltyard/internal/arena/feedback"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Withdrawn counts those of the viewer's pairs that may no longer be used: since they were read, their text has been
// deleted or unshared, or their voter voided.
func (s *Source) Withdrawn(ctx context.Context, pairs []Pair) (int, error) {
	readable, err := feedback.NewReadable(ctx, s.db.Read)
	if err != nil {
		return 0, err
	}
	withdrawn := 0
	for some := range slices.Chunk(pairs, pageSize) {
		usable, err := s.usableSources(viewer.System(ctx), readable, some)
		if err != nil {
			return 0, fmt.Errorf("check the sources of pairs: %w", err)
		}
		for _, p := range some {
			if !slices.Contains(usable, p.Chosen.Source) || !slices.Contains(usable, p.Rejected.Source) {
				withdrawn++
			}
		}
	}
	return withdrawn, nil
}

func (s *Source) usableSources(ctx context.Context, readable *feedback.Readable, pairs []Pair) ([]string, error) {
	var ids []string
	for _, p := range pairs {
		ids = append(ids, p.Chosen.Source, p.Rejected.Source)
	}
	battles, err := s.db.Read.Battle.Query().Where(battle.IDIn(ids...), usableBattle()).IDs(ctx)
	if err != nil {
		return nil, err
	}
	comparisons, err := s.db.Read.Comparison.Query().Where(comparison.IDIn(ids...)).IDs(ctx)
	if err != nil {
		return nil, err
	}
	replies, err := readable.Among(ctx, recordedreply.IDIn(ids...), usableReply())
	usable := slices.Concat(battles, comparisons)
	for _, reply := range replies {
		usable = append(usable, reply.ID)
	}
	return usable, err
}
