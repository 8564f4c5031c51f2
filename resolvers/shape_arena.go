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

func (r *Resolver) boardPage(first *int, after *entgql.Cursor[string], where *board.Filter, order *graph.LeaderboardOrder, q board.Query) (arena.Page, error) {
	first, err := r.pageSize(first, nil)
	if err != nil {
		return arena.Page{}, err
	}
	page := arena.Page{Query: q, Limit: *first}
	if where != nil {
		page.Filter = *where
	}
	if order != nil {
		page.OrderBy, page.Descending = order.Field, order.Direction == entgql.OrderDirectionDesc
	}
	if after != nil {
		position, err := strconv.ParseUint(after.ID, 10, 30)
		if err != nil {
			return page, fault.New(fault.InvalidInput, "The cursor is not one of the leaderboard.").WithHint("Pass one from an earlier page.").At("after")
		}
		page.Offset = int(position) + 1
	}
	return page, nil
}
