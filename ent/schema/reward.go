package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/rating"
)

// LearnedReward is one version of a reward, from the request to train it on. It holds no text of its pairs.
type LearnedReward struct{ ent.Schema }

// Mixin of LearnedReward.
func (LearnedReward) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "rwd"}} }

// Annotations of LearnedReward.
func (LearnedReward) Annotations() []schema.Annotation { return []schema.Annotation{unfiltered()} }

// Fields of LearnedReward.
func (LearnedReward) Fields() []ent.Field {
	return []ent.Field{
		field.String("developer_id").Immutable().Annotations(hidden()),
		field.String("run_id").Annotations(hidden()),
		field.String("name").Immutable(),
		field.Int("version").Immutable(),
		field.String("slug").Unique().Immutable(),
		field.JSON("request", record.Training{}).Immutable().Annotations(hidden()),
		field.Enum("status").Values("TRAINING", "READY", "FAILED", "DELETED").Default("TRAINING").
			Comment("FAILED is never stored: it is TRAINING with a run that has ended."),

		field.Time("collected_at").Optional().Nillable().Annotations(hidden()).Comment("When the pairs of its figures were read."),
		field.String("summary").Optional().Nillable(),
		field.Int("num_pairs").Default(0),
		field.Int("num_conversations").Default(0),
		field.Int("num_voters").Default(0),
		field.JSON("sources", []record.PairSource{}).Optional(),
		field.JSON("accuracy", &rating.Share{}).Optional(),
		field.JSON("baselines", []record.RewardBaseline{}).Optional(),
		field.String("present_reward").Optional().Nillable(),
		field.Strings("notes").Optional(),

		field.JSON("backbone", &record.RewardBackbone{}).Optional(),
		field.String("artifact_id").Optional().Annotations(hidden()).Comment("The backbone's, which it keeps while it is READY."),
		field.Bytes("weights").Optional().Annotations(hidden()).
			Comment("The reward's file. It is here and not in the artifact store, since nothing could build it again."),

		field.Float("retrain_every_hours").Optional().Nillable().Comment("Set on at most one version of an account's name."),
		field.Time("next_training_at").Optional().Nillable(),
	}
}

// Edges of LearnedReward.
func (LearnedReward) Edges() []ent.Edge {
	return []ent.Edge{
		edge.To("developer", Developer.Type).Field("developer_id").Unique().Required().Immutable().Annotations(unfiltered()),
		edge.To("run", PipelineRun.Type).Field("run_id").Unique().Required().Annotations(unfiltered()),
		edge.From("artifact", Artifact.Type).Ref("rewards").Field("artifact_id").Unique().Annotations(hidden()),
	}
}

// Indexes of LearnedReward.
func (LearnedReward) Indexes() []ent.Index {
	return []ent.Index{index.Fields("name", "version"), index.Fields("developer_id", "id"), index.Fields("artifact_id"), index.Fields("next_training_at")}
}

// UploadedPair is one pair of a file that waits for its training.
type UploadedPair struct{ ent.Schema }

// Annotations of UploadedPair.
func (UploadedPair) Annotations() []schema.Annotation { return []schema.Annotation{hidden()} }

// Fields of UploadedPair.
func (UploadedPair) Fields() []ent.Field {
	return []ent.Field{
		field.Int64("id"),
		field.Time("created_at").Default(now).Immutable(),
		field.String("file_id").Immutable(),
		field.String("developer_id").Immutable(),
		field.String("voter_id").Default("").Immutable().Comment("Set where the file names a voter of this server."),
		field.Bytes("pair").Immutable().Comment("JSON."),
	}
}

// Indexes of UploadedPair.
func (UploadedPair) Indexes() []ent.Index {
	return []ent.Index{index.Fields("file_id", "id"), index.Fields("developer_id", "file_id"), index.Fields("voter_id"), index.Fields("created_at")}
}

// BackboneState is what a backbone made of one reply. The database deletes it with the text that it came from.
type BackboneState struct{ ent.Schema }

// Annotations of BackboneState.
func (BackboneState) Annotations() []schema.Annotation { return []schema.Annotation{hidden()} }

// Fields of BackboneState.
func (BackboneState) Fields() []ent.Field {
	return []ent.Field{
		field.String("id").Immutable().Comment("A preference.Key."),
		field.String("reply_text_id").Optional().Immutable(),
		field.String("battle_text_id").Optional().Immutable(),
		field.String("comparison_id").Optional().Immutable(),
		field.Time("uploaded_at").Optional().Immutable().Comment("Set for the text of a file, which is not kept. The state then expires by itself."),
		field.String("voter_id").Default("").Immutable().Comment("That of an uploaded pair."),
		field.Bytes("state").Immutable().Comment("Little-endian floats."),
	}
}

// Edges of BackboneState.
func (BackboneState) Edges() []ent.Edge {
	cascade := entsql.OnDelete(entsql.Cascade)
	return []ent.Edge{
		edge.To("reply_text", ReplyText.Type).Field("reply_text_id").Unique().Immutable().Annotations(cascade),
		edge.To("battle_text", BattleText.Type).Field("battle_text_id").Unique().Immutable().Annotations(cascade),
		edge.To("comparison", Comparison.Type).Field("comparison_id").Unique().Immutable().Annotations(cascade),
	}
}

// Indexes of BackboneState.
func (BackboneState) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("reply_text_id"), index.Fields("battle_text_id"), index.Fields("comparison_id"), index.Fields("uploaded_at"), index.Fields("voter_id"),
	}
}
