package webhook

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/riverqueue/river"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/webhookdelivery"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Queue is the job queue of attempts.
const Queue = "webhook"

// retryDelays has the pause after each failed attempt but the last. It is the schedule that Standard Webhooks suggests.
var retryDelays = []time.Duration{
	5 * time.Second, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 5 * time.Hour, 10 * time.Hour, 14 * time.Hour, 20 * time.Hour, 24 * time.Hour,
}

// Args are the arguments of an attempt's job.
type Args struct {
	DeliveryID string `json:"delivery"`
	// Attempts is how many had begun when the job was enqueued.
	Attempts int `json:"attempts"`
}

// Kind implements river.JobArgs.
func (Args) Kind() string { return "webhook" }

func createDelivery(ctx context.Context, tx *store.Tx, hook *ent.Webhook, event record.WebhookEvent, payload string) (*ent.WebhookDelivery, error) {
	d, err := tx.WebhookDelivery.Create().SetWebhookID(hook.ID).SetEvent(event).SetPayload(payload).Save(ctx)
	if err != nil {
		return nil, fmt.Errorf("store a delivery: %w", err)
	}
	return d, schedule(ctx, tx, d, 0)
}

// schedule makes a delivery pending, and enqueues its next attempt.
func schedule(ctx context.Context, tx *store.Tx, d *ent.WebhookDelivery, delay time.Duration) error {
	due := time.Now().Add(delay)
	err := tx.WebhookDelivery.Update().Where(webhookdelivery.ID(d.ID)).SetStatus(webhookdelivery.StatusPENDING).SetNextAttemptAt(due).Exec(ctx)
	if err != nil {
		return fmt.Errorf("schedule a delivery: %w", err)
	}
	opts := &river.InsertOpts{Queue: Queue, MaxAttempts: 1}
	if delay > 0 {
		opts.ScheduledAt = due
	}
	if err := tx.Enqueue(ctx, Args{DeliveryID: d.ID, Attempts: d.Attempts}, opts); err != nil {
		return fmt.Errorf("enqueue a delivery: %w", err)
	}
	return nil
}

// giveUp fails a webhook's pending deliveries.
func giveUp(ctx context.Context, tx *store.Tx, webhookID, why string) error {
	err := tx.WebhookDelivery.Update().Where(webhookdelivery.WebhookID(webhookID), pending()).
		SetStatus(webhookdelivery.StatusFAILED).SetFailure(why).ClearNextAttemptAt().Exec(ctx)
	if err != nil {
		return fmt.Errorf("give up the pending deliveries: %w", err)
	}
	return nil
}

// Attempt posts a delivery once, unless another job has made that attempt, and enqueues the next if it fails.
func (s *Service) Attempt(ctx context.Context, args Args) error {
	d, err := s.claim(ctx, args)
	if err != nil || d == nil {
		return err
	}
	result := s.post(ctx, d)
	if result.failure != "" && ctx.Err() != nil {
		return ctx.Err() // The server is stopping, and a sweep will find the delivery overdue.
	}
	return s.db.Write(context.WithoutCancel(ctx), func(ctx context.Context, tx *store.Tx) error { return settle(ctx, tx, d, result) })
}

// claim counts an attempt, and returns its delivery with the webhook. It is nil for a job that is out of date.
func (s *Service) claim(ctx context.Context, args Args) (*ent.WebhookDelivery, error) {
	return store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (*ent.WebhookDelivery, error) {
		this, now := webhookdelivery.ID(args.DeliveryID), time.Now()
		claimed, err := tx.WebhookDelivery.Update().Where(this, pending(), webhookdelivery.Attempts(args.Attempts)).
			AddAttempts(1).SetLastAttemptAt(now).SetNextAttemptAt(now.Add(attemptTimeout)).Save(ctx)
		if err != nil || claimed == 0 {
			return nil, err
		}
		return tx.WebhookDelivery.Query().Where(this).WithWebhook().Only(ctx)
	})
}

// settle records an attempt, unless the delivery has been given up or attempted again meanwhile.
func settle(ctx context.Context, tx *store.Tx, d *ent.WebhookDelivery, r result) error {
	update := tx.WebhookDelivery.Update().Where(webhookdelivery.ID(d.ID), pending(), webhookdelivery.Attempts(d.Attempts)).ClearNextAttemptAt()
	if r.status == 0 {
		update.ClearResponseStatus()
	} else {
		update.SetResponseStatus(r.status)
	}
	if r.failure == "" {
		return update.SetStatus(webhookdelivery.StatusDELIVERED).ClearFailure().Exec(ctx)
	}
	updated, err := update.SetStatus(webhookdelivery.StatusFAILED).SetFailure(r.failure).Save(ctx)
	switch {
	case err != nil || updated == 0:
		return err
	case r.status == http.StatusGone:
		if err := tx.Webhook.UpdateOneID(d.WebhookID).SetEnabled(false).Exec(ctx); err != nil {
			return fmt.Errorf("turn the webhook off: %w", err)
		}
		return giveUp(ctx, tx, d.WebhookID, "The receiver answered another delivery with 410, which turned the webhook off.")
	case d.Attempts > len(retryDelays):
		return nil
	}
	// The jitter keeps the deliveries of one outage from coming back together.
	delay := retryDelays[d.Attempts-1]
	return schedule(ctx, tx, d, max(delay+rand.N(delay/10), r.retryAfter))
}

// Ping sends a webhook an event that means nothing.
func (s *Service) Ping(ctx context.Context, id string) (*ent.WebhookDelivery, error) {
	var d *ent.WebhookDelivery
	err := s.change(ctx, id, func(ctx context.Context, tx *store.Tx, hook *ent.Webhook) error {
		if !hook.Enabled {
			return errTurnedOff.At("webhook")
		}
		payload, err := encode(ctx, tx, record.EventPing, data{"webhook": hook.ID})
		if err != nil {
			return err
		}
		d, err = createDelivery(ctx, tx, hook, record.EventPing, payload)
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.db.Read.WebhookDelivery.Get(ctx, d.ID)
}

var errTurnedOff = fault.New(fault.InvalidState, "The webhook is turned off.").WithHint("Turn it on with webhookUpdate first.")

// Redeliver makes a delivery's next attempt now, also if it has ended.
func (s *Service) Redeliver(ctx context.Context, id string) (*ent.WebhookDelivery, error) {
	if err := viewer.Require(ctx); err != nil {
		return nil, err
	}
	err := s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		d, err := tx.WebhookDelivery.Query().Where(webhookdelivery.ID(id)).WithWebhook().Only(ctx)
		switch {
		case ent.IsNotFound(err):
			return fault.New(fault.NotFound, "There is no delivery %.40q.", id).At("delivery")
		case err != nil:
			return fmt.Errorf("read the delivery: %w", err)
		case !d.Edges.Webhook.Enabled:
			return errTurnedOff.At("delivery")
		}
		return schedule(ctx, tx, d, 0)
	})
	if err != nil {
		return nil, err
	}
	return s.db.Read.WebhookDelivery.Get(ctx, id)
}
