package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/rating"
)

// ABTest is an experiment, under the name that was released when each had one challenger. The submission a is the
// incumbent and b the first challenger. The counts are the sums over its arms, and the verdict B_BETTER means any challenger.
type ABTest struct{ ent.Schema }

// Mixin of ABTest.
func (ABTest) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "abt"}} }

// Annotations of ABTest.
func (ABTest) Annotations() []schema.Annotation { return []schema.Annotation{unfiltered()} }

// Fields of ABTest.
func (ABTest) Fields() []ent.Field {
	return []ent.Field{
		field.String("a_id").Immutable().Annotations(hidden()),
		field.String("b_id").Immutable().Annotations(hidden()),
		field.Int("max_battles").Immutable(),
		field.Float("max_days").Immutable(),
		field.Int("battles_per_voter").Default(0).Immutable().Comment("Zero is no cap, as in every test of format 1."),

		field.Enum("status").Values("QUEUED", "PREPARING", "RUNNING", "FINISHED", "CANCELED", "FAILED").Default("QUEUED"),
		field.Enum("verdict").NamedValues("ABetter", "A_BETTER", "BBetter", "B_BETTER", "Inconclusive", "INCONCLUSIVE").Optional().Nillable(),
		field.Text("detail").Optional().Nillable(),
		field.Strings("brought_back").Optional().Annotations(hidden()).Comment("The submissions that it has redeployed, which it does once."),
		field.Time("started_at").Optional().Nillable(),
		field.Time("due_at").Optional().Nillable().Annotations(hidden()).Comment("When preparing or running has taken too long."),
		field.Time("finished_at").Optional().Nillable(),

		field.Int("a_wins").Default(0),
		field.Int("b_wins").Default(0),
		field.Int("ties").Default(0),
		field.Int("num_voters").Default(0),
		field.Int("capped_battles").Default(0).Comment("Left out for battles_per_voter."),
		field.Int("voided_battles").Default(0).Comment("Counted, but from voters who were voided after its end."),

		field.String("developer_id").Optional().Immutable().Annotations(hidden()).Comment("Who asked for it. Format 1 did not store it."),
		field.String("comparison_id").Optional().Immutable().Annotations(hidden()).Comment("Holds the judge and the text. Null if voters decide."),
		field.Int("num_challengers").Default(1).Immutable(),
		field.Float("false_winner_chance").Default(rating.FalseWinnerChance).Immutable(),
		field.Float("max_latency_seconds").Optional().Nillable().Immutable(),
		field.Float("min_safety_score").Optional().Nillable().Immutable(),
		field.String("promote").Optional().Nillable().Immutable().Comment("The alias that goes to the winner."),
		field.String("promote_from_id").Optional().Immutable().Annotations(hidden()).Comment("Its target when the experiment was made."),

		field.String("winner_id").Optional().Annotations(hidden()),
		field.Bool("promoted").Default(false),
		field.JSON("incumbent_cost", record.Cost{}).Optional().Annotations(hidden()),
		field.Strings("warnings").Optional().Annotations(hidden()),
		field.Strings("segment_warnings").Optional().Annotations(hidden()).Comment("They name tags, which are not for everyone."),
	}
}

// Edges of ABTest.
func (ABTest) Edges() []ent.Edge {
	return []ent.Edge{seat("a"), seat("b"), edge.To("arms", ExperimentArm.Type).Annotations(hidden())}
}

// Indexes of ABTest.
func (ABTest) Indexes() []ent.Index { return []ent.Index{index.Fields("status")} }

// ExperimentArm is one challenger of an experiment, with its record against the incumbent.
type ExperimentArm struct{ ent.Schema }

// Mixin of ExperimentArm.
func (ExperimentArm) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "arm"}} }

// Annotations of ExperimentArm.
func (ExperimentArm) Annotations() []schema.Annotation { return []schema.Annotation{hidden()} }

// Fields of ExperimentArm.
func (ExperimentArm) Fields() []ent.Field {
	return []ent.Field{
		field.String("experiment_id").Immutable(),
		field.String("submission_id").Immutable(),
		field.String("variation").Optional().Nillable().Immutable().Comment("What a variant changes. Null for a submission that was there before."),
		field.Enum("status").Default("CONTENDING").NamedValues(
			"Contending", "CONTENDING", "Won", "WON", "Beaten", "BEATEN", "TooSlow", "TOO_SLOW",
			"Unsafe", "UNSAFE", "Failed", "FAILED", "Undecided", "UNDECIDED",
		),
		field.Text("detail").Optional().Nillable(),

		field.Int("wins").Default(0),
		field.Int("losses").Default(0),
		field.Int("ties").Default(0),
		field.Int("num_voters").Default(0),
		field.Int("voided_battles").Default(0).Comment("Counted, but from voters who were voided once it no longer contended."),
		field.JSON("cost", record.Cost{}).Optional(),
	}
}

// Edges of ExperimentArm.
func (ExperimentArm) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("experiment", ABTest.Type).Ref("arms").Field("experiment_id").Unique().Required().Immutable(),
		edge.To("submission", Submission.Type).Field("submission_id").Unique().Required().Immutable(),
	}
}

// Indexes of ExperimentArm.
func (ExperimentArm) Indexes() []ent.Index {
	return []ent.Index{index.Fields("experiment_id", "submission_id").Unique()}
}
