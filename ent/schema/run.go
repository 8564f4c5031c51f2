package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/tiltyard/tiltyard/ent/record"
)

// PipelineRun is one pass through a pipeline.
type PipelineRun struct{ ent.Schema }

// Mixin of PipelineRun.
func (PipelineRun) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "run"}} }

// Fields of PipelineRun.
func (PipelineRun) Fields() []ent.Field {
	return []ent.Field{
		field.String("developer_id").Annotations(hidden()),
		field.String("submission_id").Optional().Immutable().Annotations(hidden()),
		field.String("parent_id").Optional().Immutable().Annotations(hidden()),
		field.Enum("kind").Values("DEPLOY", "SAFETY", "PROFILE", "EVALUATE", "BUILD", "TEARDOWN", "COMPARE", "TRAIN").Immutable(),
		field.String("argument").Optional().Immutable().Annotations(hidden()).
			Comment("What the kind needs besides: a BUILD's vendor, a TEARDOWN's reason, a COMPARE's comparison, a TRAIN's reward."),
		field.Enum("status").Values("QUEUED", "RUNNING", "SUCCEEDED", "FAILED", "CANCELED").Default("QUEUED"),
		field.JSON("stages", []record.Stage{}).Annotations(unfiltered()),
		field.String("waiting_for").Optional().Nillable().Annotations(unfiltered()),
		field.Time("started_at").Optional().Nillable().Annotations(unfiltered()),
		field.Time("finished_at").Optional().Nillable().Annotations(unfiltered()),
		field.Int("last_event").Default(0).Annotations(hidden()),

		field.Int("fence").Default(0).Annotations(hidden()).
			Comment("Rises whenever the run changes hands. A job or a lease with an older number can do nothing."),
		field.Bool("leased").Default(false).Annotations(hidden()),
		field.Time("due_at").Optional().Nillable().Annotations(hidden()).
			Comment("When the sweep steps in: the end of the lease, or a while after the job should have started. Null once the run has ended."),
		field.Int("crashes").Default(0).Annotations(hidden()).Comment("Leases that lapsed since a stage last finished."),
		field.Int("retries").Default(0).Annotations(hidden()).Comment("Passing faults since a stage last finished."),
	}
}

// Edges of PipelineRun.
func (PipelineRun) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("submission", Submission.Type).Ref("runs").Field("submission_id").Unique().Immutable().Annotations(unfiltered()),
		edge.From("pinned", Artifact.Type).Ref("pins").Annotations(hidden()),
		edge.To("children", PipelineRun.Type).Annotations(unfiltered()).
			From("parent").Field("parent_id").Unique().Immutable().Annotations(unfiltered()),
	}
}

// Indexes of PipelineRun.
func (PipelineRun) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("developer_id", "id"),
		index.Fields("submission_id"),
		index.Fields("parent_id"),
		index.Fields("due_at"),
	}
}

// RunEvent is an entry of a run's append-only log.
type RunEvent struct{ ent.Schema }

// Annotations of RunEvent.
func (RunEvent) Annotations() []schema.Annotation { return []schema.Annotation{hidden()} }

// Fields of RunEvent.
func (RunEvent) Fields() []ent.Field {
	return []ent.Field{
		field.Int64("id"),
		field.String("run_id").Immutable(),
		field.Int("number").Immutable().Comment("Counts from 1 in each run, with no gap."),
		field.Time("at").Default(now).Immutable(),
		field.Enum("kind").Immutable().NamedValues(
			"RunStarted", "RUN_STARTED", "StageStarted", "STAGE_STARTED", "Progress", "PROGRESS",
			"Log", "LOG", "StageFinished", "STAGE_FINISHED", "RunFinished", "RUN_FINISHED",
		),
		field.String("stage").GoType(record.StageName("")).Optional().Nillable().Immutable(),
		field.String("status").GoType(record.StageStatus("")).Optional().Nillable().Immutable().
			Comment("How the stage or the run ended."),
		field.Text("message").Optional().Nillable().Immutable(),
		field.JSON("progress", &record.Progress{}).Optional().Immutable(),
	}
}

// Edges of RunEvent.
func (RunEvent) Edges() []ent.Edge {
	return []ent.Edge{edge.To("run", PipelineRun.Type).Field("run_id").Unique().Required().Immutable()}
}

// Indexes of RunEvent.
func (RunEvent) Indexes() []ent.Index { return []ent.Index{index.Fields("run_id", "number").Unique()} }
