package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/tiltyard/tiltyard/ent/record"
)

// Battle is two replies to one conversation. It is hidden from entgql, which would filter and order by its seats.
type Battle struct{ ent.Schema }

// Mixin of Battle.
func (Battle) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "btl"}} }

// Annotations of Battle.
func (Battle) Annotations() []schema.Annotation { return []schema.Annotation{hidden()} }

// Fields of Battle.
func (Battle) Fields() []ent.Field {
	return []ent.Field{
		field.String("voter_id").Optional().Comment("Null if the voter was erased under format 1."),
		field.String("a_id").Immutable(),
		field.String("b_id").Immutable(),
		field.String("member_a_id").Optional().Immutable().Comment("Who answered for a blend."),
		field.String("member_b_id").Optional().Immutable(),
		field.Int("length_a").Immutable().Comment("In characters."),
		field.Int("length_b").Immutable(),
		field.Bool("truncated_a").Optional().Nillable().Immutable().Comment("Whether the token limit cut the reply. Format 1 did not store it."),
		field.Bool("truncated_b").Optional().Nillable().Immutable(),
		field.JSON("costs", []record.Cost{}).Optional().Immutable().Comment("Of the two replies, for experiments. Format 1 did not store them."),
		field.Bool("shareable").Default(false),
		field.String("tags").Optional().Comment("As tag.Join makes them. Null for a battle of format 1."),

		field.Enum("status").Values("OPEN", "VOTED", "SKIPPED", "EXPIRED").Default("OPEN"),
		field.Time("expires_at").Immutable(),
		field.Time("closed_at").Optional().Nillable(),
		field.String("outcome").GoType(record.Outcome("")).Optional(),
		field.String("unrated_reason").GoType(record.UnratedReason("")).Optional().
			Comment("Some reasons are known from the start, and tell who answered."),

		field.String("idempotency_key").Optional().Nillable(),
		field.String("idempotency_hash").Optional(),
	}
}

// Edges of Battle.
func (Battle) Edges() []ent.Edge {
	return []ent.Edge{edge.To("voter", Voter.Type).Field("voter_id").Unique(), seat("a"), seat("b")}
}

// Indexes of Battle.
func (Battle) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("voter_id", "idempotency_key").Unique(),
		index.Fields("voter_id", "expires_at").Annotations(entsql.IndexWhere("closed_at IS NULL")),
		index.Fields("voter_id", "status", "unrated_reason"),
		index.Fields("a_id", "id"),
		index.Fields("b_id", "id"),
	}
}

// seat is the edge to the submission on one side, "a" or "b".
func seat(side string) ent.Edge {
	return edge.To(side, Submission.Type).Field(side + "_id").Unique().Required().Immutable().Annotations(unfiltered())
}

// BattleText is what was said in the battle of the same id. It has a table of its own, so that a
// vote rewrites none of it and expiry is a delete.
type BattleText struct{ ent.Schema }

// Annotations of BattleText.
func (BattleText) Annotations() []schema.Annotation { return []schema.Annotation{hidden()} }

// Fields of BattleText.
func (BattleText) Fields() []ent.Field {
	return []ent.Field{
		field.String("id").Immutable(),
		field.Time("created_at").Default(now).Immutable(),
		field.Bytes("conversation").Immutable().Comment("JSON. All text is kept as bytes, since PostgreSQL's text cannot hold U+0000."),
		field.Bytes("reply_a").Optional().Immutable(),
		field.Bytes("reply_b").Optional().Immutable(),
	}
}

// Indexes of BattleText.
func (BattleText) Indexes() []ent.Index { return []ent.Index{index.Fields("created_at")} }

// Voter is one end user of one account. Whoever opens or closes one of their battles locks this row.
type Voter struct{ ent.Schema }

// Mixin of Voter.
func (Voter) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "vtr"}} }

// Annotations of Voter.
func (Voter) Annotations() []schema.Annotation { return []schema.Annotation{hidden()} }

// Fields of Voter.
func (Voter) Fields() []ent.Field {
	return []ent.Field{
		field.String("developer_id").Immutable(),
		field.String("name").Sensitive().Comment("Empty for the account itself, and random once the voter is erased."),
		field.Int("day").Default(0).Comment("The UTC day of the last vote, counted from 1970."),
		field.Int("votes").Default(0).Comment("The votes of that day."),
		field.Time("voided_at").Optional().Nillable().Comment("Set while the voter's votes are void."),
		field.Bool("voided_by_admin").Default(false).Comment("Only an admin can then restore the voter."),
		field.Time("erased_at").Optional().Nillable(),
	}
}

// Indexes of Voter.
func (Voter) Indexes() []ent.Index { return []ent.Index{index.Fields("developer_id", "name").Unique()} }
