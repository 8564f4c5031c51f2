package arena

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/predicate"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// SharedBattles is the shareable battles with a vote that one viewer may read.
type SharedBattles struct {
	client *ent.Client
	// seats has a condition for each index that they are found by: that of all battles, or the first seat's and the second's.
	seats    []predicate.Battle
	readable predicate.Battle
}

// NewSharedBattles selects those of one submission of the viewer's, or with no slug of all. An admin has everyone's.
func NewSharedBattles(ctx context.Context, client *ent.Client, submissions *submission.Service, slug string) (*SharedBattles, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	var ids []string
	switch v := viewer.From(ctx); {
	case slug != "":
		sub, err := submissions.Own(ctx, slug)
		if err != nil {
			return nil, err
		}
		ids = []string{sub.ID}
	case v.IsAdmin():
		// A condition on the id would have SQLite begin every page at the first battle.
		return &SharedBattles{client, []predicate.Battle{battle.AIDNEQ("")}, battle.Shareable(true)}, nil
	default:
		var err error
		ids, err = client.Submission.Query().Where(entsub.DeveloperID(v.DeveloperID), entsub.Private(false)).IDs(ctx)
		if err != nil {
			return nil, fmt.Errorf("list a developer's submissions: %w", err)
		}
	}
	return &SharedBattles{client, []predicate.Battle{battle.AIDIn(ids...), battle.BIDIn(ids...)}, battle.Shareable(true)}, nil
}

// Page asks for each seat by itself and merges, since with OR the database would sort all matches for every page.
func (s *SharedBattles) Page(ctx context.Context, newestFirst bool, limit int, where ...predicate.Battle) ([]*ent.Battle, error) {
	order, direction := ent.Asc(battle.FieldID), 1
	if newestFirst {
		order, direction = ent.Desc(battle.FieldID), -1
	}
	var page []*ent.Battle
	for _, seat := range s.seats {
		rows, err := s.client.Battle.Query().Where(seat, s.readable, battle.StatusEQ(battle.StatusVOTED)).Where(where...).
			Order(order).Limit(limit).All(viewer.System(ctx))
		if err != nil {
			return nil, fmt.Errorf("list shared battles: %w", err)
		}
		page = append(page, rows...)
	}
	slices.SortFunc(page, func(x, y *ent.Battle) int { return direction * cmp.Compare(x.ID, y.ID) })
	page = slices.CompactFunc(page, func(x, y *ent.Battle) bool { return x.ID == y.ID })
	return page[:min(limit, len(page))], nil
}
