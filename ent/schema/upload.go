package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	gen "github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/upload"
	"github.com/tiltyard/tiltyard/internal/model/manifest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Upload is one version of a folder that a developer sends. Its id is its folder in the artifact store, and
// what lies there says which of its parts have arrived.
type Upload struct{ ent.Schema }

// Mixin of Upload.
func (Upload) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "upl"}} }

// Annotations of Upload.
func (Upload) Annotations() []schema.Annotation { return []schema.Annotation{unfiltered()} }

// Fields of Upload.
func (Upload) Fields() []ent.Field {
	return []ent.Field{
		field.String("developer_id").Immutable().Annotations(hidden()),
		field.String("repo").Immutable().Comment("upload:UID/NAME"),
		field.String("revision").Immutable().Comment("A hash of the manifest."),
		field.JSON("files", manifest.Manifest{}).Immutable().Annotations(hidden()),
		field.Int64("bytes").Immutable().Comment("All of them count against the quota from the start."),
		field.Time("announced_at").Default(now).Annotations(hidden()).Comment("The newest is what its repo means without a revision."),
		field.Time("used_at").Default(now).Comment("When it was last sent, read or found in use. It expires from then."),
	}
}

// Edges of Upload.
func (Upload) Edges() []ent.Edge {
	return []ent.Edge{edge.To("developer", Developer.Type).Field("developer_id").Unique().Required().Immutable().Annotations(hidden())}
}

// Indexes of Upload.
func (Upload) Indexes() []ent.Index {
	return []ent.Index{index.Fields("repo", "revision").Unique(), index.Fields("developer_id")}
}

// Policy shows an upload to its owner.
func (Upload) Policy() ent.Policy {
	return rowsWhere[*gen.UploadQuery](func(v viewer.Viewer) predicate.Upload { return upload.DeveloperID(v.OwnerID()) })
}
