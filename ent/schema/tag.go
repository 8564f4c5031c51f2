package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
)

// BattleTag is an index of Battle.tags, by which the battles of one tag are found. It is written when a battle
// opens, so a vote costs the same with tags as without.
type BattleTag struct{ ent.Schema }

// Annotations of BattleTag.
func (BattleTag) Annotations() []schema.Annotation { return []schema.Annotation{hidden()} }

// Fields of BattleTag.
func (BattleTag) Fields() []ent.Field {
	return []ent.Field{field.Int64("id"), field.String("battle_id").Immutable(), field.String("tag").Immutable()}
}

// Indexes of BattleTag.
func (BattleTag) Indexes() []ent.Index {
	return []ent.Index{index.Fields("tag", "battle_id").Unique(), index.Fields("battle_id")}
}

// Policy leaves the index to the arena, which reads it for those who may see its battles.
func (BattleTag) Policy() ent.Policy { return adminsOnly() }
