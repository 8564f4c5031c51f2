package webhook

import (
	"context"
	"fmt"
	"time"

	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/webhookdelivery"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

const (
	// keepFor is how long a delivery that has ended stays, from its event on.
	keepFor = 7 * 24 * time.Hour
	// overdueAfter is how long an attempt may be late before its job is taken for lost.
	overdueAfter = time.Minute
	// sweepBatch bounds the jobs that one sweep enqueues under the write lock.
	sweepBatch = 200
)

func pending() predicate.WebhookDelivery {
	return webhookdelivery.StatusEQ(webhookdelivery.StatusPENDING)
}

// Sweep enqueues the attempts whose job is lost, and deletes old deliveries.
func (s *Service) Sweep(ctx context.Context) error {
	overdue := webhookdelivery.NextAttemptAtLT(time.Now().Add(-overdueAfter))
	old := webhookdelivery.And(webhookdelivery.CreatedAtLT(time.Now().Add(-keepFor)), webhookdelivery.Not(pending()))
	found, err := s.db.Read.WebhookDelivery.Query().Where(webhookdelivery.Or(overdue, old)).Exist(viewer.System(ctx))
	if err != nil {
		return fmt.Errorf("find overdue and old deliveries: %w", err)
	}
	if !found {
		return nil
	}
	return s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if _, err := tx.WebhookDelivery.Delete().Where(old).Exec(ctx); err != nil {
			return fmt.Errorf("delete old deliveries: %w", err)
		}
		return enqueueAgain(ctx, tx, overdue)
	})
}

// Recover enqueues pending deliveries after the job queue has been emptied. Sweep finds those beyond its batch.
func (s *Service) Recover(ctx context.Context) error {
	return s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return enqueueAgain(ctx, tx, pending()) })
}

func enqueueAgain(ctx context.Context, tx *store.Tx, which predicate.WebhookDelivery) error {
	deliveries, err := tx.WebhookDelivery.Query().Where(which).Order(webhookdelivery.ByNextAttemptAt()).Limit(sweepBatch).All(ctx)
	if err != nil {
		return fmt.Errorf("read the deliveries to enqueue: %w", err)
	}
	for _, d := range deliveries {
		if err := schedule(ctx, tx, d, max(0, time.Until(*d.NextAttemptAt))); err != nil {
			return err
		}
	}
	return nil
}
