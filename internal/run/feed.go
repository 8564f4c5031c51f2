package run

import (
	"context"
	"slices"
	"sync"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/recovery"
)

// feedSize is how many events a subscriber may fall behind before it has to read the table.
const feedSize = 256

// A feed holds a run's newest events for all of its subscribers in this process. One reader fills
// it and waits for nobody, so a slow subscriber costs only itself.
//
// Its events have no gap, and never change once added, so subscribers use them without the lock. mu
// guards recent, last and grown, which only the reader writes. The lock of feeds guards subscribers.
type feed struct {
	mu sync.Mutex
	// recent ends with the event numbered last. It is replaced, never changed.
	recent []*ent.RunEvent
	last   int
	// grown is closed and replaced when events arrive.
	grown chan struct{}

	subscribers int
	stop        context.CancelFunc
}

type feeds struct {
	mu    sync.Mutex
	byRun map[string]*feed
}

// join returns the run's feed, which lives until its last subscriber leaves.
func (s *Service) join(r *ent.PipelineRun) (f *feed, leave func()) {
	s.feeds.mu.Lock()
	defer s.feeds.mu.Unlock()
	if s.feeds.byRun == nil {
		s.feeds.byRun = map[string]*feed{}
	}
	f = s.feeds.byRun[r.ID]
	if f == nil {
		ctx, stop := context.WithCancel(context.Background())
		f = &feed{last: r.LastEvent, grown: make(chan struct{}), stop: stop}
		s.feeds.byRun[r.ID] = f
		go recovery.Loop(ctx, "read a run's events", func() { s.fill(ctx, r.ID, f) })
	}
	f.subscribers++

	return f, func() {
		s.feeds.mu.Lock()
		defer s.feeds.mu.Unlock()
		f.subscribers--
		if f.subscribers == 0 {
			f.stop()
			delete(s.feeds.byRun, r.ID)
		}
	}
}

func (s *Service) fill(ctx context.Context, runID string, f *feed) {
	signal, stop := s.db.Listen(eventTopic(runID))
	defer stop()
	for {
		events, err := s.storedWithRetry(ctx, runID, f.last)
		if err != nil {
			return
		}
		if len(events) > 0 {
			f.add(events)
		}
		if len(events) == feedSize {
			continue
		}
		select {
		case <-signal:
		case <-ctx.Done():
			return
		}
	}
}

func (f *feed) add(events []*ent.RunEvent) {
	f.mu.Lock()
	defer f.mu.Unlock()
	all := slices.Concat(f.recent, events)
	f.recent, f.last = all[max(0, len(all)-feedSize):], events[len(events)-1].Number
	close(f.grown)
	f.grown = make(chan struct{})
}

// next waits for the events that follow a number. It returns nil when they are older than the feed.
func (f *feed) next(ctx context.Context, after int) ([]*ent.RunEvent, error) {
	for {
		f.mu.Lock()
		recent, missing, grown := f.recent, f.last-after, f.grown
		f.mu.Unlock()
		switch {
		case missing > len(recent):
			return nil, nil
		case missing > 0:
			return recent[len(recent)-missing:], nil
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
