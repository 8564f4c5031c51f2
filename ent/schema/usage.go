package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
)

// DailyUsage adds up the replies that one submission made for one account on one day.
type DailyUsage struct{ ent.Schema }

// Annotations of DailyUsage.
func (DailyUsage) Annotations() []schema.Annotation { return []schema.Annotation{hidden()} }

// Fields of DailyUsage.
func (DailyUsage) Fields() []ent.Field {
	return []ent.Field{
		field.Int64("id"),
		field.String("day").Immutable().Comment("YYYY-MM-DD, in UTC."),
		field.String("submission_id").Immutable(),
		field.String("developer_id").Immutable().Comment("The account that asked."),
		field.Int64("replies"),
		field.Int64("input_tokens"),
		field.Int64("output_tokens"),
		field.Float("engine_seconds"),
	}
}

// Indexes of DailyUsage.
func (DailyUsage) Indexes() []ent.Index {
	return []ent.Index{index.Fields("day", "submission_id", "developer_id").Unique()}
}

// Policy keeps usage to admins, since a count that rises tells who is in an open battle.
func (DailyUsage) Policy() ent.Policy { return adminsOnly() }
