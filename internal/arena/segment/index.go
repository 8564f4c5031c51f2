package segment

import (
	"context"
	"fmt"

	"entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/battletag"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/tag"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// commonFrom is the number of battles from which a page of a tag is found sooner by walking the battles.
const commonFrom = 20_000

// Index makes a new battle known under each of its tags.
func Index(ctx context.Context, tx *store.Tx, b *ent.Battle) error {
	tags := tag.Split(b.Tags)
	err := tx.BattleTag.MapCreateBulk(tags, func(create *ent.BattleTagCreate, i int) { create.SetBattleID(b.ID).SetTag(tags[i]) }).Exec(ctx)
	if err != nil {
		return fmt.Errorf("index the tags of a battle: %w", err)
	}
	return nil
}

// Erase takes the app's tags off battles, since a tag may say as much of a user as their text. The depth stays.
func Erase(ctx context.Context, tx *store.Tx, battleIDs []string) error {
	rows, err := tx.BattleTag.Query().Where(battletag.BattleIDIn(battleIDs...)).All(ctx)
	if err != nil {
		return fmt.Errorf("read the tags to erase: %w", err)
	}
	var erased []int64
	byDepth := map[string][]string{}
	for _, row := range rows {
		if tag.IsDepth(row.Tag) {
			byDepth[row.Tag] = append(byDepth[row.Tag], row.BattleID)
		} else {
			erased = append(erased, row.ID)
		}
	}
	if _, err := tx.BattleTag.Delete().Where(battletag.IDIn(erased...)).Exec(ctx); err != nil {
		return fmt.Errorf("erase tags from the index: %w", err)
	}
	for depth, ids := range byDepth {
		if err := tx.Battle.Update().Where(battle.IDIn(ids...)).SetTags(depth).Exec(ctx); err != nil {
			return fmt.Errorf("erase the tags of battles: %w", err)
		}
	}
	return nil
}

// HasTag matches the battles with a checked tag, for a query that wants the first few. SQLite takes the way that
// the condition is written in, and each way reads every row in the case that the other is good for.
func HasTag(ctx context.Context, client *ent.Client, name string) (predicate.Battle, error) {
	beyond, err := client.BattleTag.Query().Where(battletag.Tag(name)).Offset(commonFrom).Limit(1).IDs(viewer.System(ctx))
	if err != nil {
		return nil, fmt.Errorf("count the battles of a tag: %w", err)
	}
	if len(beyond) == 0 {
		return inIndex(name), nil
	}
	return func(s *sql.Selector) {
		index := taggedIDs(s, name)
		s.Where(sql.Exists(index.Where(sql.ColumnsEQ(index.C(battletag.FieldBattleID), s.C(battle.FieldID)))))
	}, nil
}

func inIndex(name string) predicate.Battle {
	return func(s *sql.Selector) { s.Where(sql.In(s.C(battle.FieldID), taggedIDs(s, name))) }
}

func taggedIDs(s *sql.Selector, name string) *sql.Selector {
	return sql.Dialect(s.Dialect()).Select(battletag.FieldBattleID).From(sql.Table(battletag.Table)).Where(sql.EQ(battletag.FieldTag, name))
}
