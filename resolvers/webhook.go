package resolvers

import (
	"context"
	"errors"

	"entgo.io/contrib/entgql"
	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/webhookdelivery"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/viewer"
	"github.com/tiltyard/tiltyard/internal/webhook"
)

func (r *mutationResolver) WebhookCreate(ctx context.Context, input webhook.Input) (*graph.WebhookPayload, error) {
	return webhookPayload(r.s.Webhooks.Create(ctx, input))
}

func (r *mutationResolver) WebhookUpdate(ctx context.Context, input webhook.Changes) (*graph.WebhookPayload, error) {
	return webhookPayload(r.s.Webhooks.Update(ctx, input))
}

func (r *mutationResolver) WebhookDelete(ctx context.Context, input graph.WebhookInput) (*graph.WebhookDeletePayload, error) {
	faults, err := userErrors(r.s.Webhooks.Delete(ctx, input.Webhook))
	return &graph.WebhookDeletePayload{UserErrors: faults}, err
}

func (r *mutationResolver) WebhookPing(ctx context.Context, input graph.WebhookInput) (*graph.WebhookDeliveryPayload, error) {
	return deliveryPayload(r.s.Webhooks.Ping(ctx, input.Webhook))
}

func (r *mutationResolver) WebhookRedeliver(ctx context.Context, input graph.WebhookRedeliverInput) (*graph.WebhookDeliveryPayload, error) {
	return deliveryPayload(r.s.Webhooks.Redeliver(ctx, input.Delivery))
}

func (r *queryResolver) Webhooks(ctx context.Context) ([]*ent.Webhook, error) {
	if err := viewer.Require(ctx); err != nil {
		return nil, err
	}
	return r.s.DB.Read.Webhook.Query().Order(ent.Asc("id")).All(ctx)
}

func (r *queryResolver) WebhookDeliveries(ctx context.Context, first *int, after *entgql.Cursor[string], webhook *string, status *webhookdelivery.Status) (*ent.WebhookDeliveryConnection, error) {
	first, err := r.pageSize(first, nil, after)
	if err := errors.Join(viewer.Require(ctx), err); err != nil {
		return nil, err
	}
	query := r.s.DB.Read.WebhookDelivery.Query()
	if webhook != nil {
		query.Where(webhookdelivery.WebhookID(*webhook))
	}
	if status != nil {
		query.Where(webhookdelivery.StatusEQ(*status))
	}
	newest := &ent.WebhookDeliveryOrder{Field: ent.DefaultWebhookDeliveryOrder.Field, Direction: entgql.OrderDirectionDesc}
	return query.Paginate(ctx, after, first, nil, nil, ent.WithWebhookDeliveryOrder(newest))
}
