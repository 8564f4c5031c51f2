package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Developer is an account: a model developer, a frontend or an admin.
type Developer struct{ ent.Schema }

// Mixin of Developer.
func (Developer) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "dev"}} }

// Annotations of Developer.
func (Developer) Annotations() []schema.Annotation { return []schema.Annotation{unfiltered()} }

// Fields of Developer.
func (Developer) Fields() []ent.Field {
	return []ent.Field{
		field.String("uid").Unique().Immutable(),
		field.String("role").GoType(viewer.Role("")).Annotations(hidden()),
		field.Bool("is_internal").Default(false),
		field.String("team").Optional().Nillable().Annotations(hidden()).Comment("A team is the accounts that have the same name here."),
		field.Time("disabled_at").Optional().Nillable().Annotations(hidden()),
	}
}

// Edges of Developer.
func (Developer) Edges() []ent.Edge {
	return []ent.Edge{edge.To("keys", APIKey.Type).Annotations(unfiltered())}
}

// APIKey is a key's hash. The key itself is shown once and never stored.
type APIKey struct{ ent.Schema }

// Mixin of APIKey.
func (APIKey) Mixin() []ent.Mixin { return []ent.Mixin{row{prefix: "key"}} }

// Annotations of APIKey.
func (APIKey) Annotations() []schema.Annotation { return []schema.Annotation{unfiltered()} }

// Fields of APIKey.
func (APIKey) Fields() []ent.Field {
	return []ent.Field{
		field.String("developer_id").Immutable().Annotations(hidden()),
		field.String("name"),
		field.String("hash").Unique().Immutable().Sensitive().Annotations(hidden()),
		field.Bool("bootstrap").Default(false).Immutable().Annotations(hidden()).
			Comment("The admin key that the server's own settings or data folder hold."),
		field.Time("revoked_at").Optional().Nillable(),
	}
}

// Edges of APIKey.
func (APIKey) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("developer", Developer.Type).Ref("keys").Field("developer_id").
			Unique().Required().Immutable().Annotations(hidden()),
	}
}

// Indexes of APIKey.
func (APIKey) Indexes() []ent.Index { return []ent.Index{index.Fields("developer_id")} }
