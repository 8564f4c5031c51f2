package schema

import (
	"entgo.io/contrib/entgql"
	"entgo.io/ent"
	"entgo.io/ent/schema/field"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/rating"
)

// standing is a submission's record in the arena. Only votes change it, so it tells nothing of an open battle.
type standing struct{ ent.Schema }

// Fields of a standing.
func (standing) Fields() []ent.Field {
	return []ent.Field{
		field.Int("num_battles").Default(0).Annotations(entgql.OrderField("NUM_BATTLES")),
		field.Int("num_wins").Default(0).Annotations(unfiltered()),
		field.Int("num_ties").Default(0).Annotations(unfiltered()),
		field.JSON("unrated", record.Unrated{}).Optional().Annotations(hidden()),
		field.JSON("weakness", rating.Weakness{}).Optional().Annotations(hidden()).
			Comment("Not read: the evidence of format 1, which had no cap for each voter. See the table weaknesses."),
		field.JSON("retirement", &record.Retirement{}).Optional().Annotations(hidden()),
		field.Enum("returns_to").Values("DEPLOYED", "INACTIVE").Optional().Nillable().Annotations(hidden()).
			Comment("The status that it gets when the last A/B test lets go of it."),
	}
}
