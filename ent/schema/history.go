package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// StatusChange is one move of a submission's status.
type StatusChange struct{ ent.Schema }

// Mixin of StatusChange.
func (StatusChange) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "chg"}} }

// Annotations of StatusChange.
func (StatusChange) Annotations() []schema.Annotation { return []schema.Annotation{unfiltered()} }

// Fields of StatusChange.
func (StatusChange) Fields() []ent.Field {
	return []ent.Field{
		field.String("submission_id").Immutable().Annotations(hidden()),
		field.Enum("from").Values(submissionStatuses...).Optional().Nillable().Immutable().Annotations(hidden()),
		field.Enum("to").Values(submissionStatuses...).Immutable().Annotations(hidden()),
		field.Enum("reason").Immutable().NamedValues(
			"Pipeline", "PIPELINE", "Owner", "OWNER", "Admin", "ADMIN", "Underperforming", "UNDERPERFORMING",
			"BattleBudget", "BATTLE_BUDGET", "Capacity", "CAPACITY", "Unhealthy", "UNHEALTHY", "Unsafe", "UNSAFE",
			"ABTest", "AB_TEST", "Import", "IMPORT",
		),
		field.String("actor").Optional().Nillable().Immutable().Comment("The uid of who asked. Null for the server itself."),
		field.Text("detail").Optional().Nillable().Immutable(),
	}
}

// Edges of StatusChange.
func (StatusChange) Edges() []ent.Edge { return []ent.Edge{ofSubmission("status_changes")} }

// Indexes of StatusChange.
func (StatusChange) Indexes() []ent.Index { return []ent.Index{index.Fields("submission_id", "id")} }

// ReplyFailure is one time that a submission did not answer.
type ReplyFailure struct{ ent.Schema }

// Mixin of ReplyFailure.
func (ReplyFailure) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "fail"}} }

// Annotations of ReplyFailure.
func (ReplyFailure) Annotations() []schema.Annotation { return []schema.Annotation{unfiltered()} }

// Fields of ReplyFailure.
func (ReplyFailure) Fields() []ent.Field {
	return []ent.Field{
		field.String("submission_id").Immutable().Annotations(hidden()),
		field.String("code").GoType(fault.Code("")).Immutable(),
		field.Text("cause").Immutable(),
		field.Time("hidden_until").Optional().Nillable().Immutable().Annotations(hidden()).
			Comment("A failure in a battle tells who is not in it, so the owner sees it only once that battle must be over."),
	}
}

// Edges of ReplyFailure.
func (ReplyFailure) Edges() []ent.Edge { return []ent.Edge{ofSubmission("recent_failures")} }

// Indexes of ReplyFailure.
func (ReplyFailure) Indexes() []ent.Index { return []ent.Index{index.Fields("submission_id", "id")} }

// ofSubmission is the way back from a row that belongs to one submission.
func ofSubmission(ref string) ent.Edge {
	return edge.From("submission", Submission.Type).Ref(ref).Field("submission_id").
		Unique().Required().Immutable().Annotations(unfiltered())
}
