package run

import (
	"context"
	"slices"
	"sync"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/runevent"
)

// The most that one statement reads ahead for other runs than the one that was asked for.
const (
	gatherRuns   = 1000
	gatherEvents = 50_000
)

// A gathering notes the runs that a query loads, so that their events take one statement between them.
type gathering struct {
	// seen has a lock of its own, since runs are loaded while events are read.
	seenMu sync.Mutex
	seen   []*ent.PipelineRun

	mu     sync.Mutex
	events map[firstPage][]*ent.RunEvent
}

type firstPage struct {
	runID string
	limit int
}

type gatheringKey struct{}

// Gathering returns a context for one query, in which Events reads a run's first page with those of
// the other runs that the query has loaded.
func Gathering(ctx context.Context) context.Context {
	return context.WithValue(ctx, gatheringKey{}, &gathering{})
}

func gather(next ent.Querier) ent.Querier {
	return ent.QuerierFunc(func(ctx context.Context, query ent.Query) (ent.Value, error) {
		value, err := next.Query(ctx, query)
		if g, ok := ctx.Value(gatheringKey{}).(*gathering); ok {
			runs, _ := value.([]*ent.PipelineRun)
			g.seenMu.Lock()
			defer g.seenMu.Unlock()
			g.seen = append(g.seen, runs...)
		}
		return value, err
	})
}

func (g *gathering) firstEvents(ctx context.Context, db *ent.Client, r *ent.PipelineRun, limit int) ([]*ent.RunEvent, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if events, ok := g.events[firstPage{r.ID, limit}]; ok {
		return events, nil
	}
	ids := g.unread(r, limit)
	events, err := db.RunEvent.Query().Where(runevent.RunIDIn(ids...), runevent.NumberLTE(limit)).Order(runevent.ByNumber()).All(ctx)
	if err != nil {
		return nil, err
	}
	if g.events == nil {
		g.events = map[firstPage][]*ent.RunEvent{}
	}
	for _, id := range ids {
		g.events[firstPage{id, limit}] = nil
	}
	for _, e := range events {
		page := firstPage{e.RunID, limit}
		g.events[page] = append(g.events[page], e)
	}
	return g.events[firstPage{r.ID, limit}], nil
}

func (g *gathering) unread(first *ent.PipelineRun, limit int) []string {
	g.seenMu.Lock()
	defer g.seenMu.Unlock()
	ids, events := []string{first.ID}, 0
	for _, r := range g.seen {
		if _, read := g.events[firstPage{r.ID, limit}]; read || slices.Contains(ids, r.ID) {
			continue
		}
		if events += min(limit, r.LastEvent); events > gatherEvents || len(ids) == gatherRuns {
			break
		}
		ids = append(ids, r.ID)
	}
	return ids
}
