package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
)

// RecordedReply is a reply of a recorded chat, and what its voter did with it. Whoever changes it locks the voter's row.
type RecordedReply struct{ ent.Schema }

// Mixin of RecordedReply.
func (RecordedReply) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "rpl"}} }

// Annotations of RecordedReply.
func (RecordedReply) Annotations() []schema.Annotation { return []schema.Annotation{hidden()} }

// Fields of RecordedReply.
func (RecordedReply) Fields() []ent.Field {
	return []ent.Field{
		field.String("developer_id").Immutable().Comment("The account that recorded it."),
		field.String("voter_id").Immutable(),
		field.String("submission_id").Immutable(),
		field.Bool("own").Immutable().Comment("Whether a developer chatted with a submission of their own."),
		field.Bool("shareable"),
		field.String("tags").Default("").Comment("See tag.Join."),

		field.String("chat_id").Immutable().Comment("The first reply of its chat."),
		field.String("turn_id").Immutable().Comment("The first of the voter's replies to the same conversation."),
		field.String("retries_id").Default("").Immutable(),
		field.String("follows_id").Default("").Immutable(),

		field.Bool("liked").Default(false),
		field.Bool("disliked").Default(false),
		field.Bool("edited").Default(false),
		field.Bool("retried").Default(false),
		field.Bool("continued").Default(false),
	}
}

// Edges of RecordedReply.
func (RecordedReply) Edges() []ent.Edge {
	return []ent.Edge{
		edge.To("voter", Voter.Type).Field("voter_id").Unique().Required().Immutable(),
		edge.To("submission", Submission.Type).Field("submission_id").Unique().Required().Immutable(),
	}
}

// Indexes of RecordedReply.
func (RecordedReply) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("developer_id", "id"),
		index.Fields("voter_id", "id"),
		index.Fields("submission_id", "id"),
		index.Fields("turn_id"),
	}
}

// ReplyText is what was said in the recorded reply of the same id. Expiry and erasure delete it.
type ReplyText struct{ ent.Schema }

// Annotations of ReplyText.
func (ReplyText) Annotations() []schema.Annotation { return []schema.Annotation{hidden()} }

// Fields of ReplyText.
func (ReplyText) Fields() []ent.Field {
	return []ent.Field{
		field.String("id").Immutable(),
		field.Time("created_at").Default(now).Immutable(),
		field.String("digest").Immutable().Comment("A hash of the voter and the conversation, by which other replies to it are found."),
		field.Bytes("reply").Optional().Immutable(),
		field.Bytes("edit").Optional().Comment("What the voter made of the reply."),
		field.Bytes("conversation").Immutable().Comment("JSON."),
	}
}

// Indexes of ReplyText.
func (ReplyText) Indexes() []ent.Index {
	return []ent.Index{index.Fields("created_at"), index.Fields("digest", "id")}
}
