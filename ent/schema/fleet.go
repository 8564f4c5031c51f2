package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/model"
)

// Artifact is one generation of built weights. Its id is its folder in the store.
type Artifact struct{ ent.Schema }

// Mixin of Artifact.
func (Artifact) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "art"}} }

// Annotations of Artifact.
func (Artifact) Annotations() []schema.Annotation { return []schema.Annotation{unfiltered()} }

// Fields of Artifact.
func (Artifact) Fields() []ent.Field {
	return []ent.Field{
		field.String("repo").Immutable(),
		field.String("revision").Immutable(),
		field.String("subfolder").Immutable(),
		field.String("gguf_file").Optional().Nillable().Immutable(),
		field.String("quantization").Immutable(),
		field.Int("converter_version").Immutable(),
		field.String("key").Optional().Nillable().Unique().Annotations(hidden()).
			Comment("A hash of the fields above. It is cleared when deletion begins, which makes way for a new generation."),
		field.Enum("status").Values("PENDING", "READY", "DELETING").Default("PENDING"),
		field.JSON("info", model.Info{}).Immutable().Annotations(hidden()),
		field.JSON("weights", blob.Object{}).Annotations(hidden()).Comment("Until it is built, only the size is known."),
		field.JSON("head", &blob.Object{}).Optional().Annotations(hidden()).Comment("A classifier's head."),
		field.String("worked_on_by").Optional().Annotations(hidden()).
			Comment("The run that builds or measures it. The claim ends with that run."),
		field.String("released_by").Optional().Annotations(hidden()).
			Comment("The submission that gave up the last hold, whose teardown deletes it."),
	}
}

// Edges of Artifact.
func (Artifact) Edges() []ent.Edge {
	return []ent.Edge{
		edge.To("holds", Hold.Type).Annotations(hidden()),
		edge.To("rewards", LearnedReward.Type).Annotations(hidden()),
		edge.To("pins", PipelineRun.Type).Annotations(hidden()),
		edge.To("deployment", Deployment.Type).Unique().Annotations(unfiltered()),
	}
}

// Deployment is the engine of one artifact. Its health is asked of the runtime and never stored.
type Deployment struct{ ent.Schema }

// Mixin of Deployment.
func (Deployment) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "dep"}} }

// Annotations of Deployment.
func (Deployment) Annotations() []schema.Annotation { return []schema.Annotation{unfiltered()} }

// Fields of Deployment.
func (Deployment) Fields() []ent.Field {
	return []ent.Field{
		field.String("artifact_id").Immutable().Annotations(hidden()),
		field.Text("manifest").Comment("The service as the runtime rendered it."),
		field.Int("min_replicas").Default(1),
		field.Int("max_replicas").Default(1),
	}
}

// Edges of Deployment.
func (Deployment) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("artifact", Artifact.Type).Ref("deployment").Field("artifact_id").
			Unique().Required().Immutable().Annotations(unfiltered()),
	}
}

// Hold keeps an artifact alive for a submission.
type Hold struct{ ent.Schema }

// Mixin of Hold.
func (Hold) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "hold"}} }

// Annotations of Hold.
func (Hold) Annotations() []schema.Annotation { return []schema.Annotation{unfiltered()} }

// Fields of Hold.
func (Hold) Fields() []ent.Field {
	return []ent.Field{
		field.String("submission_id").Immutable().Annotations(hidden()),
		field.String("speaker_id").Immutable().Annotations(hidden()).
			Comment("The submission that answers with the artifact: the holder itself, or a member of the holding blend."),
		field.String("artifact_id").Immutable().Annotations(hidden()),
		field.Enum("role").Values("MODEL", "REWARD", "JUDGE", "BUILD").Immutable(),
	}
}

// Edges of Hold.
func (Hold) Edges() []ent.Edge {
	return []ent.Edge{
		ofSubmission("holds"),
		edge.From("artifact", Artifact.Type).Ref("holds").Field("artifact_id").
			Unique().Required().Immutable().Annotations(unfiltered()),
	}
}

// Indexes of Hold.
func (Hold) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("submission_id", "speaker_id", "role", "artifact_id").Unique(),
		index.Fields("artifact_id"),
	}
}
