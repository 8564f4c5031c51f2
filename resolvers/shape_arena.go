package resolvers

import (
	"strconv"

	"entgo.io/contrib/entgql"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/arena"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/fault"
)

func battled(b *arena.Battle, err error) (*graph.BattlePayload, error) {
	faults, err := userErrors(err)
	return &graph.BattlePayload{Battle: b, UserErrors: faults}, err
}

func voterVoidPayload(battles int, err error) (*graph.VoterVoidPayload, error) {
	if err != nil {
		faults, err := userErrors(err)
		return &graph.VoterVoidPayload{UserErrors: faults}, err
	}
	return &graph.VoterVoidPayload{Battles: &battles}, nil
}

func tested(t *ent.ABTest, err error) (*graph.ABTestPayload, error) {
	faults, err := userErrors(err)
	return &graph.ABTestPayload{AbTest: t, UserErrors: faults}, err
}

func compared(c *ent.Comparison, err error) (*graph.ComparisonPayload, error) {
	faults, err := userErrors(err)
	return &graph.ComparisonPayload{Comparison: c, UserErrors: faults}, err
}

// positionCursor marks a place and not a row, since votes move rows: paging after one that had jumped would lose or repeat all that it passed.
func positionCursor(position int) *entgql.Cursor[string] {
	return &entgql.Cursor[string]{ID: strconv.Itoa(position)}
}

// positionPage checks the arguments of a list whose cursors are positions.
func (r *Resolver) positionPage(first *int, after *entgql.Cursor[string]) (offset, limit int, err error) {
	first, err = r.pageSize(first, nil)
	if err != nil {
		return 0, 0, err
	}
	if after == nil {
		return 0, *first, nil
	}
	position, err := strconv.ParseUint(after.ID, 10, 30)
	if err != nil {
		return 0, 0, fault.New(fault.InvalidInput, "The cursor is not one of this list.").WithHint("Pass one from an earlier page.").At("after")
	}
	return int(position) + 1, *first, nil
}

func positionPageInfo(offset, shown, total int) *entgql.PageInfo[string] {
	info := &entgql.PageInfo[string]{HasPreviousPage: offset > 0, HasNextPage: offset+shown < total}
	if shown > 0 {
		info.StartCursor, info.EndCursor = positionCursor(offset), positionCursor(offset+shown-1)
	}
	return info
}

func (r *Resolver) boardPage(first *int, after *entgql.Cursor[string], where *board.Filter, order *graph.LeaderboardOrder, q board.Query) (arena.Page, error) {
	offset, limit, err := r.positionPage(first, after)
	if err != nil {
		return arena.Page{}, err
	}
	page := arena.Page{Query: q, Offset: offset, Limit: limit}
	if where != nil {
		page.Filter = *where
	}
	if order != nil {
		page.OrderBy, page.Descending = order.Field, order.Direction == entgql.OrderDirectionDesc
	}
	return page, nil
}

func trained(reward *ent.LearnedReward, err error) (*graph.RewardPayload, error) {
	if err != nil {
		faults, err := userErrors(err)
		return &graph.RewardPayload{UserErrors: faults}, err
	}
	return &graph.RewardPayload{Reward: reward, Run: reward.Edges.Run}, nil
}
