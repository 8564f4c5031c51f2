// Package webhook tells other systems of events, as Standard Webhooks.
//
// An event writes its deliveries and their jobs in its own transaction. The table is the truth: a job only invites
// a worker to make one attempt, so one that is lost or delivered twice does no harm.
package webhook

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/webhookdelivery"
	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/serving/remote"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

const (
	maxWebhooks = 20
	maxURLBytes = 2000
)

// Service manages webhooks and delivers to them. It is safe for concurrent use, also by several processes.
type Service struct {
	db    *store.DB
	vault *auth.Vault
	http  *http.Client
}

// New returns a Service.
func New(db *store.DB, vault *auth.Vault) *Service {
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Service{db: db, vault: vault, http: &http.Client{Timeout: attemptTimeout, CheckRedirect: noRedirects}}
}

// Input describes a new webhook.
type Input struct {
	URL    string
	Events []record.WebhookEvent
}

// Changes names a webhook by its id. What is nil stays as it is.
type Changes struct {
	Webhook   string
	URL       *string
	Events    []record.WebhookEvent
	Enabled   *bool
	NewSecret bool
}

// Saved is a webhook with its secret, which is nil unless it is new.
type Saved struct {
	Webhook *ent.Webhook
	Secret  *string
}

// Create registers a webhook. Like all of the verbs it is for admins, since it makes the server fetch an address.
func (s *Service) Create(ctx context.Context, in Input) (Saved, error) {
	if err := viewer.Require(ctx); err != nil {
		return Saved{}, err
	}
	address, urlErr := checkURL(in.URL)
	events, eventsErr := checkEvents(in.Events)
	if err := errors.Join(urlErr, eventsErr); err != nil {
		return Saved{}, err
	}
	return store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (Saved, error) {
		n, err := tx.Webhook.Query().Count(ctx)
		if err != nil {
			return Saved{}, fmt.Errorf("count the webhooks: %w", err)
		}
		if n >= maxWebhooks {
			return Saved{}, fault.New(fault.QuotaExceeded, "A server has at most %d webhooks.", maxWebhooks).WithHint("Delete one first.")
		}
		secret := newSecret()
		hook, err := tx.Webhook.Create().SetURL(address).SetEvents(events).SetSecret(s.vault.Seal(secret)).Save(ctx)
		return Saved{hook, &secret}, err
	})
}

// Update changes a webhook.
func (s *Service) Update(ctx context.Context, changes Changes) (Saved, error) {
	var saved Saved
	err := s.change(ctx, changes.Webhook, func(ctx context.Context, tx *store.Tx, hook *ent.Webhook) (err error) {
		var urlErr, eventsErr error
		if changes.URL != nil {
			hook.URL, urlErr = checkURL(*changes.URL)
		}
		if changes.Events != nil {
			hook.Events, eventsErr = checkEvents(changes.Events)
		}
		if err := errors.Join(urlErr, eventsErr); err != nil {
			return err
		}
		update := hook.Update().SetURL(hook.URL).SetEvents(hook.Events).SetNillableEnabled(changes.Enabled)
		if changes.NewSecret {
			saved.Secret = new(newSecret())
			update.SetSecret(s.vault.Seal(*saved.Secret))
		}
		saved.Webhook, err = update.Save(ctx)
		if err != nil || saved.Webhook.Enabled {
			return err
		}
		return giveUp(ctx, tx, hook.ID, "An admin turned the webhook off.")
	})
	if err != nil {
		return Saved{}, err
	}
	return saved, nil
}

// Delete removes a webhook with its deliveries.
func (s *Service) Delete(ctx context.Context, id string) error {
	return s.change(ctx, id, func(ctx context.Context, tx *store.Tx, hook *ent.Webhook) error {
		if _, err := tx.WebhookDelivery.Delete().Where(webhookdelivery.WebhookID(id)).Exec(ctx); err != nil {
			return fmt.Errorf("delete the webhook's deliveries: %w", err)
		}
		return tx.Webhook.DeleteOne(hook).Exec(ctx)
	})
}

// change runs an admin's transaction on one webhook.
func (s *Service) change(ctx context.Context, id string, fn func(context.Context, *store.Tx, *ent.Webhook) error) error {
	if err := viewer.Require(ctx); err != nil {
		return err
	}
	return s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		hook, err := tx.Webhook.Get(ctx, id)
		if ent.IsNotFound(err) {
			return fault.New(fault.NotFound, "There is no webhook %.40q.", id).At("webhook")
		}
		if err != nil {
			return fmt.Errorf("read the webhook: %w", err)
		}
		return fn(ctx, tx, hook)
	})
}

func checkURL(raw string) (string, error) {
	if len(raw) > maxURLBytes {
		return "", fault.New(fault.LimitExceeded, "The URL has %d bytes, and the limit is %d.", len(raw), maxURLBytes).At("url")
	}
	raw = strings.TrimSpace(raw)
	if _, f := remote.ParseURL(raw, remote.URLWording{
		Name: "URL", Form: "Write it as https://HOST/PATH.", Credentials: "Take it out. The receiver knows the server by its signature.",
	}); f != nil {
		return "", f.At("url")
	}
	return raw, nil
}

// checkEvents returns each event once.
func checkEvents(events []record.WebhookEvent) ([]record.WebhookEvent, error) {
	if len(events) == 0 {
		return nil, fault.New(fault.InvalidInput, "The webhook has no events.").WithHint("Name at least one.").At("events")
	}
	for _, event := range events {
		if eventTypes[event] == "" {
			return nil, fault.New(fault.InvalidInput, "%.40q is no event.", event).WithHint("Use the values of WebhookEvent.").At("events")
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(events))), nil
}
