package resolvers

import (
	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/webhook"
)

func webhookPayload(saved webhook.Saved, err error) (*graph.WebhookPayload, error) {
	faults, err := userErrors(err)
	return &graph.WebhookPayload{Webhook: saved.Webhook, Secret: saved.Secret, UserErrors: faults}, err
}

func deliveryPayload(d *ent.WebhookDelivery, err error) (*graph.WebhookDeliveryPayload, error) {
	faults, err := userErrors(err)
	return &graph.WebhookDeliveryPayload{Delivery: d, UserErrors: faults}, err
}
