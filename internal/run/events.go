package run

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/runevent"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/recovery"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Get returns a run that the viewer may see.
func (s *Service) Get(ctx context.Context, id string) (*ent.PipelineRun, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	r, err := s.db.Read.PipelineRun.Get(ctx, id)
	if ent.IsNotFound(err) {
		return nil, fault.New(fault.NotFound, "You have no run %.40q.", id).At("run")
	}
	if err != nil {
		return nil, fmt.Errorf("read the run: %w", err)
	}
	return r, nil
}

// Events returns up to limit stored events after the cursor.
func (s *Service) Events(ctx context.Context, r *ent.PipelineRun, cursor string, limit int) ([]*ent.RunEvent, error) {
	after, err := parseCursor(cursor, r)
	if err != nil {
		return nil, err
	}
	if after == 0 {
		return s.firstEvents(ctx, r, limit)
	}
	return s.stored(ctx, r.ID, after, limit)
}

func (s *Service) stored(ctx context.Context, runID string, after, limit int) ([]*ent.RunEvent, error) {
	events, err := s.db.Read.RunEvent.Query().Where(runevent.RunID(runID), runevent.NumberGT(after)).
		Order(runevent.ByNumber()).Limit(limit).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the run's events: %w", err)
	}
	return events, nil
}

// storedWithRetry outlasts a database that is away for a while, so that it fails only when ctx ends.
func (s *Service) storedWithRetry(ctx context.Context, runID string, after int) ([]*ent.RunEvent, error) {
	for {
		events, err := s.stored(viewer.System(ctx), runID, after, feedSize)
		if err == nil || ctx.Err() != nil {
			return events, ctx.Err()
		}
		slog.WarnContext(ctx, "reading a run's events failed", "run", runID, "error", err)
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
	}
}

// Follow streams every event after the cursor, once and in order, and ends after the run's last.
// The events are shared between subscribers and must not be changed.
func (s *Service) Follow(ctx context.Context, runID, cursor string) (<-chan *ent.RunEvent, error) {
	r, err := s.Get(ctx, runID)
	if err != nil {
		return nil, err
	}
	after, err := parseCursor(cursor, r)
	if err != nil {
		return nil, err
	}
	out := make(chan *ent.RunEvent)
	go recovery.Run(ctx, "follow a run", func() {
		defer close(out)
		if !Finished(r) || after < r.LastEvent {
			s.follow(ctx, r, after, out)
		}
	})
	return out, nil
}

func (s *Service) follow(ctx context.Context, r *ent.PipelineRun, after int, out chan<- *ent.RunEvent) {
	f, leave := s.join(r)
	defer leave()
	for {
		events, err := f.next(ctx, after)
		if err == nil && events == nil {
			events, err = s.storedWithRetry(ctx, r.ID, after)
		}
		if err != nil {
			return
		}
		for _, e := range events {
			select {
			case out <- e:
			case <-ctx.Done():
				return
			}
			if e.Kind == runevent.KindRunFinished {
				return
			}
			after = e.Number
		}
	}
}

// Watch streams the viewer's unfinished runs, and then each of their runs whenever it is queued,
// waits, starts or ends a stage, or ends. Changes in quick succession may arrive as one.
func (s *Service) Watch(ctx context.Context) (<-chan *ent.PipelineRun, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	developerID := viewer.From(ctx).DeveloperID
	since, sent := time.Now(), map[string]int{}
	return store.Watch(ctx, s.db, developerTopic(developerID), func(ctx context.Context) ([]*ent.PipelineRun, error) {
		now := time.Now()
		rows, err := s.db.Read.PipelineRun.Query().
			Where(pipelinerun.DeveloperID(developerID), pipelinerun.Or(Unfinished(), pipelinerun.FinishedAtGTE(since))).
			Order(pipelinerun.ByID()).All(ctx)
		if err != nil {
			return nil, fmt.Errorf("read the developer's runs: %w", err)
		}
		// A run's end is stamped a little before it commits, so the window reaches back.
		if start := now.Add(-time.Minute); start.After(since) {
			since = start
		}
		var changed []*ent.PipelineRun
		before := sent
		sent = make(map[string]int, len(rows))
		for _, r := range rows {
			if last, known := before[r.ID]; !known || last != r.LastEvent {
				changed = append(changed, r)
			}
			sent[r.ID] = r.LastEvent
		}
		return changed, nil
	}), nil
}
