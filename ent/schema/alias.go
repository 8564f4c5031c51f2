package schema

import (
	"entgo.io/contrib/entgql"
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
)

// SubmissionAlias is a lasting name for whichever submission an admin points it at.
type SubmissionAlias struct{ ent.Schema }

// Mixin of SubmissionAlias.
func (SubmissionAlias) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "alias"}} }

// Annotations of SubmissionAlias.
func (SubmissionAlias) Annotations() []schema.Annotation {
	return []schema.Annotation{unfiltered(), entgql.Type("Alias")}
}

// Fields of SubmissionAlias.
func (SubmissionAlias) Fields() []ent.Field {
	return []ent.Field{
		field.String("name").Unique().Immutable(),
		field.String("submission_id").Immutable().Annotations(hidden()),
	}
}

// Edges of SubmissionAlias.
func (SubmissionAlias) Edges() []ent.Edge { return []ent.Edge{ofSubmission("aliases")} }

// Indexes of SubmissionAlias.
func (SubmissionAlias) Indexes() []ent.Index { return []ent.Index{index.Fields("submission_id")} }

// AliasChange is one move of an alias. It outlives the alias.
type AliasChange struct{ ent.Schema }

// Mixin of AliasChange.
func (AliasChange) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "mov"}} }

// Annotations of AliasChange.
func (AliasChange) Annotations() []schema.Annotation { return []schema.Annotation{unfiltered()} }

// Fields of AliasChange.
func (AliasChange) Fields() []ent.Field {
	return []ent.Field{
		field.String("name").Immutable(),
		field.Int("number").Immutable().Comment("Counts the changes of one name from 1. Ids would order them by the clocks of several machines."),
		field.String("from_id").Optional().Immutable().Annotations(hidden()),
		field.String("to_id").Optional().Immutable().Annotations(hidden()),
		field.Enum("reason").Values("SET", "EXPERIMENT", "ROLLBACK", "DELETE").Immutable(),
		field.String("actor").Optional().Nillable().Immutable().Comment("The uid of who asked. Null for the server itself."),
		field.Text("detail").Optional().Nillable().Immutable(),
	}
}

// Edges of AliasChange.
func (AliasChange) Edges() []ent.Edge {
	return []ent.Edge{
		edge.To("from", Submission.Type).Field("from_id").Unique().Immutable().Annotations(unfiltered()),
		edge.To("to", Submission.Type).Field("to_id").Unique().Immutable().Annotations(unfiltered()),
	}
}

// Indexes of AliasChange.
func (AliasChange) Indexes() []ent.Index { return []ent.Index{index.Fields("name", "number").Unique()} }

// Policy keeps the history to admins.
func (AliasChange) Policy() ent.Policy { return adminsOnly() }
