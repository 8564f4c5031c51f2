package schema

import (
	"entgo.io/contrib/entgql"
	"entgo.io/ent"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

// Submission is a contestant: a model with its settings, a blend, an endpoint or an imported name.
type Submission struct{ ent.Schema }

// Mixin of Submission.
func (Submission) Mixin() []ent.Mixin {
	return []ent.Mixin{row{prefix: "sub"}, recipe{}, measurements{}, standing{}}
}

var submissionStatuses = []string{"PENDING", "DEPLOYED", "PROTECTED", "INACTIVE", "FAILED", "TORNDOWN"}

// Fields of Submission.
func (Submission) Fields() []ent.Field {
	return []ent.Field{
		field.String("developer_id").Annotations(hidden()),
		field.String("slug").Unique().Immutable().Annotations(entgql.OrderField("SLUG")),
		field.Enum("kind").Values("BASIC", "BLEND", "ENDPOINT", "IMPORTED").Immutable(),
		field.Bool("private").Default(false),
		field.Bool("unlisted").Default(false).Comment("It stays out of the pool, and its battles are not rated."),
		field.String("experiment_id").Optional().Annotations(hidden()).
			Comment("Set while it is a variant that belongs to the experiment which made it: outside the quota, and with no grace period."),
		field.String("model_name"),
		field.String("display_name"),
		field.String("model_group"),

		field.Enum("status").Values(submissionStatuses...).Default("PENDING"),
		field.Time("status_changed_at").Default(now).Annotations(unfiltered()),
		field.Int("failures_in_a_row").Default(0).Annotations(hidden()),
		field.Time("failing_since").Optional().Nillable().Annotations(hidden()),
		field.Time("failed_at").Optional().Nillable().Annotations(hidden()),

		field.String("idempotency_key").Optional().Nillable().Annotations(hidden()),
		field.String("idempotency_hash").Optional().Immutable().Annotations(hidden()).
			Comment("Tells a repeat of the request from another request under the same key."),
	}
}

// Edges of Submission.
func (Submission) Edges() []ent.Edge {
	return []ent.Edge{
		edge.To("developer", Developer.Type).Field("developer_id").Unique().Required().Annotations(unfiltered()),
		edge.To("members", Submission.Type).Annotations(unfiltered()).From("blends").Annotations(hidden()),
		edge.To("status_changes", StatusChange.Type).Annotations(unfiltered()),
		edge.To("recent_failures", ReplyFailure.Type).Annotations(unfiltered()),
		edge.To("runs", PipelineRun.Type).Annotations(unfiltered()),
		edge.To("holds", Hold.Type).Annotations(unfiltered()),
		edge.To("aliases", SubmissionAlias.Type).Annotations(unfiltered()),
		edge.To("rating_history", RatingSnapshot.Type).Annotations(unfiltered()),
		edge.From("comparisons", Comparison.Type).Ref("submissions").Annotations(hidden()),
	}
}

// Indexes of Submission.
func (Submission) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("developer_id", "idempotency_key").Unique(),
		index.Fields("status", "status_changed_at"),
		index.Fields("repo_key", "version"),
	}
}

// recipe is what a submission is made of and how it answers.
type recipe struct{ ent.Schema }

// Fields of a recipe.
func (recipe) Fields() []ent.Field {
	return []ent.Field{
		field.JSON("request", record.Request{}).Optional().Annotations(hidden()),
		field.Bool("checked").Default(true).Annotations(hidden()).
			Comment("False while checks that did not finish at submit are left to the run. They come before any new hold."),
		field.Strings("warnings").Optional().Annotations(hidden()),

		field.String("language_model").Optional().Nillable().Annotations(unfiltered()).
			Comment("The repo, the slugs of a blend's members, or an endpoint's name for its model."),
		field.String("model_repo").Optional().Nillable(),
		field.String("repo_key").Optional().Immutable().Annotations(hidden()).Comment("The repo in lower case, under which versions count."),
		field.Int("version").Optional().Immutable().Annotations(hidden()),
		field.String("revision").Optional().Nillable().Annotations(unfiltered()),
		field.String("subfolder").Optional().Nillable().Annotations(unfiltered()),
		field.JSON("base", &hub.Ref{}).Optional().Annotations(hidden()).Comment("The pinned model that an adapter is merged into."),
		field.String("gguf_file").Optional().Nillable().Annotations(unfiltered()),
		field.String("quantization").Optional().Nillable().Annotations(unfiltered()),
		field.String("model_architecture").Optional().Nillable(),
		field.Int64("model_num_parameters").Optional().Nillable(),
		field.Bytes("hub_token").Optional().Sensitive().Annotations(hidden()).Comment("Sealed."),

		field.String("reward_model").Optional().Nillable().Annotations(unfiltered()).
			Comment(`The reward repo, "default" or "likelihood".`),
		field.JSON("reward_source", &record.Reward{}).Optional().Annotations(hidden()),
		field.Int("reward_tokens").Optional().Nillable().Annotations(unfiltered()),

		field.JSON("generation_params", &record.GenerationParams{}).Optional().Annotations(unfiltered()),
		field.JSON("formatter", &prompt.Formatter{}).Optional().Annotations(hidden()),
		field.JSON("reward_formatter", &prompt.Formatter{}).Optional().Annotations(hidden()),

		field.String("endpoint_url").Optional().Sensitive().Annotations(hidden()),
		field.String("endpoint_model").Optional().Immutable().Annotations(hidden()),
		field.Bytes("endpoint_key").Optional().Sensitive().Annotations(hidden()).Comment("Sealed."),
	}
}

// measurements holds the newest result of each measurement.
type measurements struct{ ent.Schema }

// Fields of the measurements.
func (measurements) Fields() []ent.Field {
	return []ent.Field{
		field.JSON("stress_check", &record.StressCheck{}).Optional().Annotations(unfiltered()),
		field.JSON("profile", &record.Profile{}).Optional().Annotations(unfiltered()),
		field.JSON("evaluation", &record.Evaluation{}).Optional().Annotations(unfiltered()),
		field.JSON("family_friendly", &record.FamilyFriendly{}).Optional().Annotations(hidden()).
			Comment("Its failing examples are the owner's."),
		field.Float("family_friendly_score").Optional().Nillable().Annotations(hidden()).Comment("A copy to filter by."),
		field.Float("throughput").Optional().Nillable().Annotations(hidden()).Comment("A copy to filter by."),
	}
}
