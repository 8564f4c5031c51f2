package experiment

import (
	"context"
	"time"

	"github.com/tiltyard/tiltyard/internal/recovery"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// watchInterval is the least pause between two updates, each of which holds every arm.
const watchInterval = 250 * time.Millisecond

func topic(id string) string { return "experiment:" + id }

// Watch streams an experiment as it stands, and again when it has changed, until it has ended.
func (s *Service) Watch(ctx context.Context, id string) (<-chan *Experiment, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	if _, err := s.Get(ctx, id); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	updates := store.Watch(ctx, s.db, topic(id), func(ctx context.Context) ([]*Experiment, error) {
		e, err := s.Get(ctx, id)
		if err != nil {
			return nil, err
		}
		return []*Experiment{e}, nil
	})
	out := make(chan *Experiment)
	go recovery.Run(ctx, "watch an experiment", func() {
		defer close(out)
		defer stop()
		for e := range updates {
			select {
			case out <- e:
			case <-ctx.Done():
			}
			if e.FinishedAt != nil {
				return
			}
			select {
			case <-time.After(watchInterval):
			case <-ctx.Done():
			}
		}
	})
	return out, nil
}

// Notify has an experiment's subscribers read it again, once the transaction has committed.
func Notify(tx *store.Tx, id string) { tx.Notify(topic(id)) }
