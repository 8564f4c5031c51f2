package run

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/runevent"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/recovery"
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

// Own is Get for a change, which a teammate may not make.
func (s *Service) Own(ctx context.Context, id string) (*ent.PipelineRun, error) {
	r, err := s.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	if !viewer.From(ctx).Owns(r.DeveloperID) {
		return nil, fault.New(fault.Forbidden, "The run belongs to a teammate.").WithHint("Ask them, or an admin.").At("run")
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
