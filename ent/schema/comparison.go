package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/tiltyard/tiltyard/ent/record"
)

// Comparison is a private tournament of one developer's submissions.
type Comparison struct{ ent.Schema }

// Mixin of Comparison.
func (Comparison) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "cmp"}} }

// Annotations of Comparison.
func (Comparison) Annotations() []schema.Annotation { return []schema.Annotation{unfiltered()} }

// Fields of Comparison.
func (Comparison) Fields() []ent.Field {
	return []ent.Field{
		field.String("developer_id").Immutable().Annotations(hidden()),
		field.String("run_id").Annotations(hidden()),
		field.Enum("judge").NamedValues("RewardModel", "REWARD_MODEL", "ChatModel", "CHAT_MODEL", "Owner", "OWNER").Immutable(),
		field.String("judge_name"),
		field.String("reward_of").Optional().Immutable().Annotations(hidden()).Comment("The submission whose classifier judges. Without one, judge_name is a learned reward's slug."),
		field.Int("num_conversations").Immutable(),
		field.Int("num_matches").Default(0),
		field.Int("num_judged").Default(0),
		field.JSON("standings", []record.ComparisonStanding{}).Optional().Annotations(hidden()),
	}
}

// Edges of Comparison.
func (Comparison) Edges() []ent.Edge {
	return []ent.Edge{
		edge.To("submissions", Submission.Type).Annotations(unfiltered()),
		edge.To("run", PipelineRun.Type).Field("run_id").Unique().Required().Annotations(unfiltered()),
	}
}

// Indexes of Comparison.
func (Comparison) Indexes() []ent.Index { return []ent.Index{index.Fields("developer_id", "id")} }

// partOfComparison is what the rows that belong to one conversation of a comparison share.
type partOfComparison struct{ ent.Schema }

// Fields of a part.
func (partOfComparison) Fields() []ent.Field {
	return []ent.Field{
		field.String("comparison_id").Immutable(),
		field.Int("number").Immutable().Comment("Which conversation, from 0."),
	}
}

// Edges of a part.
func (partOfComparison) Edges() []ent.Edge {
	return []ent.Edge{edge.To("comparison", Comparison.Type).Field("comparison_id").Unique().Required().Immutable()}
}

// Annotations of a part.
func (partOfComparison) Annotations() []schema.Annotation { return []schema.Annotation{hidden()} }

// ComparisonPrompt is one conversation of a comparison.
type ComparisonPrompt struct{ ent.Schema }

// Mixin of ComparisonPrompt.
func (ComparisonPrompt) Mixin() []ent.Mixin { return []ent.Mixin{partOfComparison{}} }

// Fields of ComparisonPrompt.
func (ComparisonPrompt) Fields() []ent.Field {
	return []ent.Field{
		field.Int64("id"),
		field.Bytes("conversation").Immutable().Comment("JSON."),
		field.String("category").Optional().Immutable(),
	}
}

// Indexes of ComparisonPrompt.
func (ComparisonPrompt) Indexes() []ent.Index {
	return []ent.Index{index.Fields("comparison_id", "number").Unique()}
}

// ComparisonReply is one submission's answer to one conversation of a comparison.
type ComparisonReply struct{ ent.Schema }

// Mixin of ComparisonReply.
func (ComparisonReply) Mixin() []ent.Mixin { return []ent.Mixin{partOfComparison{}} }

// Fields of ComparisonReply.
func (ComparisonReply) Fields() []ent.Field {
	return []ent.Field{
		field.Int64("id"),
		field.String("submission_id").Immutable(),
		field.Bytes("text").Optional().Immutable(),
	}
}

// Indexes of ComparisonReply.
func (ComparisonReply) Indexes() []ent.Index {
	return []ent.Index{index.Fields("comparison_id", "number", "submission_id").Unique()}
}

// ComparisonMatch sets two replies to one conversation against each other.
type ComparisonMatch struct{ ent.Schema }

// Mixin of ComparisonMatch.
func (ComparisonMatch) Mixin() []ent.Mixin {
	return []ent.Mixin{row{prefix: "mat"}, partOfComparison{}}
}

// Fields of ComparisonMatch.
func (ComparisonMatch) Fields() []ent.Field {
	return []ent.Field{
		field.String("a_id").Immutable(),
		field.String("b_id").Immutable(),
		field.String("outcome").GoType(record.Outcome("")).Optional(),
	}
}

// Indexes of ComparisonMatch.
func (ComparisonMatch) Indexes() []ent.Index { return []ent.Index{index.Fields("comparison_id", "id")} }
