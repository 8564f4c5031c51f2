package schema

import (
	"entgo.io/contrib/entgql"
	"entgo.io/ent"
	"entgo.io/ent/schema"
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
