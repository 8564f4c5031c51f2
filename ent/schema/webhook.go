package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/tiltyard/tiltyard/ent/record"
)

// Webhook is an address that hears of events.
type Webhook struct{ ent.Schema }

// Mixin of Webhook.
func (Webhook) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "whk"}} }

// Annotations of Webhook.
func (Webhook) Annotations() []schema.Annotation { return []schema.Annotation{unfiltered()} }

// Fields of Webhook.
func (Webhook) Fields() []ent.Field {
	return []ent.Field{
		field.Text("url").Sensitive(),
		field.JSON("events", []record.WebhookEvent{}),
		field.Bool("enabled").Default(true),
		field.Bytes("secret").Sensitive().Annotations(hidden()).Comment("Sealed."),
	}
}

// Policy keeps webhooks to admins.
func (Webhook) Policy() ent.Policy { return adminsOnly() }

// WebhookDelivery is one event on its way to one webhook. Its id is the webhook-id of every attempt.
type WebhookDelivery struct{ ent.Schema }

// Mixin of WebhookDelivery.
func (WebhookDelivery) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "msg"}} }

// Annotations of WebhookDelivery.
func (WebhookDelivery) Annotations() []schema.Annotation { return []schema.Annotation{unfiltered()} }

// Fields of WebhookDelivery.
func (WebhookDelivery) Fields() []ent.Field {
	return []ent.Field{
		field.String("webhook_id").Immutable().Annotations(hidden()),
		field.String("event").GoType(record.WebhookEvent("")).Immutable(),
		field.Text("payload").Immutable().Comment("The body, byte for byte."),
		field.Enum("status").Values("PENDING", "DELIVERED", "FAILED").Default("PENDING"),
		field.Int("attempts").Default(0).Comment("Rises when an attempt begins. A job with an older number can do nothing."),
		field.Time("next_attempt_at").Optional().Nillable().Comment("Null unless it is pending."),
		field.Time("last_attempt_at").Optional().Nillable(),
		field.Int("response_status").Optional().Nillable(),
		field.Text("failure").Optional().Nillable(),
	}
}

// Edges of WebhookDelivery.
func (WebhookDelivery) Edges() []ent.Edge {
	return []ent.Edge{edge.To("webhook", Webhook.Type).Field("webhook_id").Unique().Required().Immutable().Annotations(unfiltered())}
}

// Indexes of WebhookDelivery.
func (WebhookDelivery) Indexes() []ent.Index {
	return []ent.Index{index.Fields("webhook_id", "id"), index.Fields("next_attempt_at"), index.Fields("created_at")}
}

// Policy keeps deliveries to admins.
func (WebhookDelivery) Policy() ent.Policy { return adminsOnly() }
