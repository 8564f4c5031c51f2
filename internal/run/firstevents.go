package run

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/runevent"
	"github.com/tiltyard/tiltyard/internal/store"
)

// The most that one statement reads ahead for other runs than the one that was asked for.
const (
	readAheadRuns   = 1000
	readAheadEvents = 50_000
)

type firstEventsField struct{ limit int }

// firstEvents reads a run's first page with those of the other runs that the query has loaded.
func (s *Service) firstEvents(ctx context.Context, r *ent.PipelineRun, limit int) ([]*ent.RunEvent, error) {
	return store.Load(store.BatchOf[*ent.PipelineRun](ctx), firstEventsField{limit}, r, func(runs []*ent.PipelineRun) ([][]*ent.RunEvent, error) {
		ids, ahead := []string{r.ID}, 0
		for _, other := range runs[1:min(len(runs), readAheadRuns)] {
			ahead += min(limit, other.LastEvent)
			if ahead > readAheadEvents {
				break
			}
			ids = append(ids, other.ID)
		}
		events, err := s.db.Read.RunEvent.Query().Where(runevent.RunIDIn(ids...), runevent.NumberLTE(limit)).Order(runevent.ByNumber()).All(ctx)
		if err != nil {
			return nil, fmt.Errorf("read the first events of runs: %w", err)
		}
		byRun := map[string][]*ent.RunEvent{}
		for _, e := range events {
			byRun[e.RunID] = append(byRun[e.RunID], e)
		}
		pages := make([][]*ent.RunEvent, len(ids))
		for i, id := range ids {
			pages[i] = byRun[id]
		}
		return pages, nil
	})
}
