package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/tiltyard/tiltyard/ent/record"
)

// PairCount is the record of one submission in the first seat against another in the second. The values
// of ratings are fitted from these rows alone.
type PairCount struct{ ent.Schema }

// Annotations of PairCount.
func (PairCount) Annotations() []schema.Annotation { return []schema.Annotation{hidden()} }

// Fields of PairCount.
func (PairCount) Fields() []ent.Field { return countFields() }

func countFields() []ent.Field {
	return []ent.Field{
		field.Int64("id"),
		field.String("a_id").Immutable(),
		field.String("b_id").Immutable(),
		field.Int("bucket").Immutable().Comment("How much longer the first reply was, from -10 to 10."),
		field.String("import_id").Default("").Immutable().Comment("Empty for votes. The rows of an import count while it is DONE."),
		field.Int("a_wins"),
		field.Int("b_wins"),
		field.Int("ties"),
		field.Int64("version").Default(0).Comment("The ledger's version when a vote last changed the row."),
	}
}

// Indexes of PairCount.
func (PairCount) Indexes() []ent.Index {
	return []ent.Index{index.Fields("a_id", "b_id", "bucket", "import_id").Unique(), index.Fields("b_id"), index.Fields("version")}
}

// VoterCount is one voter's part of a PairCount, for the errors of ratings. What a PairCount holds beyond
// these rows came from unknown voters.
type VoterCount struct{ ent.Schema }

// Annotations of VoterCount.
func (VoterCount) Annotations() []schema.Annotation { return []schema.Annotation{hidden()} }

// Fields of VoterCount.
func (VoterCount) Fields() []ent.Field {
	return append(countFields(), field.String("voter_id").Immutable().Comment("A Voter's id, or in an import a hash of the log's name for the voter."))
}

// Indexes of VoterCount.
func (VoterCount) Indexes() []ent.Index {
	return []ent.Index{index.Fields("a_id", "b_id", "bucket", "import_id", "voter_id").Unique(), index.Fields("b_id"), index.Fields("version")}
}

// Ledger has one row, which tells every process what its copy of the ratings lacks.
type Ledger struct{ ent.Schema }

// Annotations of Ledger.
func (Ledger) Annotations() []schema.Annotation { return []schema.Annotation{hidden()} }

// Fields of Ledger.
func (Ledger) Fields() []ent.Field {
	return []ent.Field{
		field.Int("id"),
		field.Int64("version").Default(0).Comment("Rises with every transaction of votes."),
		field.Int64("saved_version").Default(0).Comment("The version that the stored ratings are from."),
		field.Int64("refit_version").Default(0).Comment("The version that the last full refit saw."),
		field.Time("refit_at").Optional().Nillable().Comment("Null while a full refit is owed."),
		field.Int64("generation").Default(0).Comment("Rises with every full refit and import. A copy of an older one is worthless."),
		field.Int("rated").Default(0),
		field.JSON("unrated", record.Unrated{}).Optional(),
	}
}

// StoredRating is the last rating of the submission of the same id. It holds the level of the board
// from one fit to the next, and stands for a retired submission between full refits.
type StoredRating struct{ ent.Schema }

// Annotations of StoredRating.
func (StoredRating) Annotations() []schema.Annotation { return []schema.Annotation{hidden()} }

// Fields of StoredRating.
func (StoredRating) Fields() []ent.Field {
	return []ent.Field{
		field.String("id").Immutable(),
		field.String("group_id").Comment("One submission of those that battles connect it to."),
		field.Float("value"),
		field.Float("standard_error").Comment("With votes taken as independent, as is adjusted_error."),
		field.Float("adjusted_value"),
		field.Float("adjusted_error"),
		field.Float("clustered_error").Default(0).Comment("Allows for voters, as does adjusted_clustered_error. Zero in a row that is older than the column."),
		field.Float("adjusted_clustered_error").Default(0),
		field.Int("num_voters").Default(0),
		field.Int("num_unattributed").Default(0).Comment("Its battles whose voter is not known."),
		field.Int("wins"),
		field.Int("losses"),
		field.Int("ties"),
		field.Int("snapshot_battles").Comment("Its battles at its newest snapshot."),
		field.Time("snapshot_at"),
	}
}

// RatingSnapshot is a point of a submission's rating history.
type RatingSnapshot struct{ ent.Schema }

// Mixin of RatingSnapshot.
func (RatingSnapshot) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "snap"}} }

// Annotations of RatingSnapshot.
func (RatingSnapshot) Annotations() []schema.Annotation { return []schema.Annotation{unfiltered()} }

// Fields of RatingSnapshot.
func (RatingSnapshot) Fields() []ent.Field {
	return []ent.Field{
		field.String("submission_id").Immutable().Annotations(hidden()),
		field.Int("battles").Immutable(),
		field.Float("value").Immutable().Annotations(hidden()),
		field.Float("standard_error").Immutable().Annotations(hidden()),
		field.Int("num_voters").Default(0).Immutable().Annotations(hidden()),
		field.Int("num_unattributed").Default(0).Immutable().Annotations(hidden()),
	}
}

// Edges of RatingSnapshot.
func (RatingSnapshot) Edges() []ent.Edge { return []ent.Edge{ofSubmission("rating_history")} }

// Indexes of RatingSnapshot.
func (RatingSnapshot) Indexes() []ent.Index { return []ent.Index{index.Fields("submission_id", "id")} }

// BattleImport is a battle log that has been added to the pair counts.
type BattleImport struct{ ent.Schema }

// Mixin of BattleImport.
func (BattleImport) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "imp"}} }

// Annotations of BattleImport.
func (BattleImport) Annotations() []schema.Annotation { return []schema.Annotation{unfiltered()} }

// Fields of BattleImport.
func (BattleImport) Fields() []ent.Field {
	return []ent.Field{
		field.String("name").Immutable(),
		field.String("sha256").Unique().Immutable(),
		field.String("source").Immutable(),
		field.Int("battles").Immutable(),
		field.Int("models").Immutable(),
		field.Int("skipped").Immutable(),
		field.Strings("warnings").Optional().Immutable(),
		field.Enum("status").Values("WRITING", "DONE", "REMOVING").Default("WRITING").Annotations(hidden()),
		field.Time("touched_at").Default(now).Annotations(hidden()).Comment("Its last write, which tells an abandoned import from a slow one."),
	}
}
