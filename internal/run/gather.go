package run

import (
	"context"
	"maps"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/runevent"
	"github.com/tiltyard/tiltyard/internal/store"
)

// The most that one statement reads ahead for other runs than the one that was asked for.
const (
	gatherRuns   = 1000
	gatherEvents = 50_000
)

type firstPage struct{ limit int }

// firstEvents reads a run's first page with those of the other runs that the query has loaded.
func (s *Service) firstEvents(ctx context.Context, r *ent.PipelineRun, limit int) ([]*ent.RunEvent, error) {
	return store.Field[*ent.PipelineRun, []*ent.RunEvent]{
		Key: firstPage{limit},
		ID:  func(r *ent.PipelineRun) string { return r.ID },
		Read: func(runs []*ent.PipelineRun) (map[string][]*ent.RunEvent, error) {
			pages, ahead := map[string][]*ent.RunEvent{runs[0].ID: nil}, 0
			for _, other := range runs[1:] {
				if ahead += min(limit, other.LastEvent); ahead > gatherEvents || len(pages) == gatherRuns {
					break
				}
				pages[other.ID] = nil
			}
			events, err := s.db.Read.RunEvent.Query().Where(runevent.RunIDIn(slices.Collect(maps.Keys(pages))...), runevent.NumberLTE(limit)).
				Order(runevent.ByNumber()).All(ctx)
			for _, e := range events {
				pages[e.RunID] = append(pages[e.RunID], e)
			}
			return pages, err
		},
	}.Gathered(ctx, r)
}
