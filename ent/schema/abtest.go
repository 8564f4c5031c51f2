package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
)

// ABTest is a duel of two submissions over a reserved share of the public battles.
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
	}
}

// Edges of ABTest.
func (ABTest) Edges() []ent.Edge { return []ent.Edge{seat("a"), seat("b")} }

// Indexes of ABTest.
func (ABTest) Indexes() []ent.Index { return []ent.Index{index.Fields("status")} }
