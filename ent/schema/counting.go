package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/tiltyard/tiltyard/internal/rating"
)

// UncountedVote is a vote that is on its battle's row, and in no count yet.
type UncountedVote struct{ ent.Schema }

// Annotations of UncountedVote.
func (UncountedVote) Annotations() []schema.Annotation { return []schema.Annotation{hidden()} }

// Fields of UncountedVote.
func (UncountedVote) Fields() []ent.Field {
	return []ent.Field{field.Int64("id"), field.String("battle_id").Unique().Immutable()}
}

// Recount says that the voter of the same id was voided or restored, and that the counts have yet to follow.
type Recount struct{ ent.Schema }

// Annotations of Recount.
func (Recount) Annotations() []schema.Annotation { return []schema.Annotation{hidden()} }

// Fields of Recount.
func (Recount) Fields() []ent.Field {
	return []ent.Field{
		field.String("id").Immutable(),
		field.Time("created_at").Default(now).Immutable(),
		field.String("last_subject_id").Default("").Comment("The voter's contributions have been recounted up to this subject."),
	}
}

// Backfill has one row, which says how far the votes of format 1 have been attributed to their voters.
type Backfill struct{ ent.Schema }

// Annotations of Backfill.
func (Backfill) Annotations() []schema.Annotation { return []schema.Annotation{hidden()} }

// Fields of Backfill.
func (Backfill) Fields() []ent.Field {
	return []ent.Field{field.Int("id"), field.String("last_battle_id").Default(""), field.Bool("done").Default(false)}
}

// Contribution is one battle in the evidence of an experiment or a retirement.
type Contribution struct{ ent.Schema }

// Annotations of Contribution.
func (Contribution) Annotations() []schema.Annotation { return []schema.Annotation{hidden()} }

// Fields of Contribution.
func (Contribution) Fields() []ent.Field {
	return []ent.Field{
		field.Int64("id"),
		field.String("subject_id").Comment("What the evidence is about: an experiment's arm, a submission, or a submission's last retirement."),
		field.String("voter_id").Immutable(),
		field.Float("value").Immutable().Comment("A score in a test, and otherwise a shortfall."),
		field.Bool("void").Comment("Whether the evidence leaves it out. It stays as it is once there is a verdict."),
	}
}

// Indexes of Contribution.
func (Contribution) Indexes() []ent.Index {
	return []ent.Index{index.Fields("voter_id", "subject_id"), index.Fields("subject_id")}
}

// Weakness is the evidence that the submission of the same id is under the bar.
type Weakness struct{ ent.Schema }

// Annotations of Weakness.
func (Weakness) Annotations() []schema.Annotation { return []schema.Annotation{hidden()} }

// Fields of Weakness.
func (Weakness) Fields() []ent.Field {
	return []ent.Field{
		field.String("id").Immutable(),
		field.JSON("evidence", rating.Weakness{}),
		field.Int("num_voters"),
		field.Int("seen").Comment("The battles since the last restart, with those over a voter's cap."),
	}
}
