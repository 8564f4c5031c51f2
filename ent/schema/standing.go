package schema

import (
	"entgo.io/contrib/entgql"
	"entgo.io/ent"
	"entgo.io/ent/schema/field"
)

// standing is a submission's record in the arena.
type standing struct{ ent.Schema }

// Fields of a standing.
func (standing) Fields() []ent.Field {
	return []ent.Field{
		field.Int("num_battles").Default(0).Annotations(entgql.OrderField("NUM_BATTLES")),
		field.Int("num_wins").Default(0).Annotations(unfiltered()),
	}
}
