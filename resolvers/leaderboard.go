package resolvers

import (
	"context"

	"entgo.io/contrib/entgql"
	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/statuschange"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/arena"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/rating"
)

func (r *leaderboardConnectionResolver) Edges(ctx context.Context, obj *arena.Leaderboard) ([]*graph.LeaderboardEdge, error) {
	edges := make([]*graph.LeaderboardEdge, len(obj.Shown))
	for i, row := range obj.Shown {
		edges[i] = &graph.LeaderboardEdge{Node: row, Cursor: *positionCursor(obj.Offset + i)}
	}
	return edges, nil
}

func (r *leaderboardConnectionResolver) PageInfo(ctx context.Context, obj *arena.Leaderboard) (*entgql.PageInfo[string], error) {
	return positionPageInfo(obj.Offset, len(obj.Shown), obj.TotalCount()), nil
}

func (r *queryResolver) Leaderboard(ctx context.Context, first *int, after *entgql.Cursor[string], where *board.Filter, orderBy *graph.LeaderboardOrder, adjusted bool, bestPerModelGroup bool, independent bool, tag *string) (*arena.Leaderboard, error) {
	method := board.Method{Adjusted: adjusted, Independent: independent}
	page, err := r.boardPage(first, after, where, orderBy, board.Query{Method: method, BestPerModelGroup: bestPerModelGroup})
	if err != nil {
		return nil, err
	}
	page.Tag = tag
	return r.s.Arena.Leaderboard(ctx, page)
}

func (r *queryResolver) HeadToHead(ctx context.Context, a string, b string, independent bool) (*arena.HeadToHead, error) {
	return r.s.Arena.HeadToHead(ctx, a, b, independent)
}

func (r *queryResolver) Arena(ctx context.Context) (*arena.State, error) {
	return r.s.Arena.State(ctx)
}

func (r *ratingSnapshotResolver) Rating(ctx context.Context, obj *ent.RatingSnapshot) (*board.Rating, error) {
	return new(board.SnapshotRating(obj)), nil
}

func (r *retirementResolver) Reason(ctx context.Context, obj *record.Retirement) (statuschange.Reason, error) {
	return statuschange.Reason(obj.Reason), nil
}

func (r *submissionResolver) WinRatio(ctx context.Context, obj *ent.Submission) (*float64, error) {
	if obj.NumBattles == 0 {
		return nil, nil
	}
	return new(rating.Record{Wins: obj.NumWins, Ties: obj.NumTies, Losses: obj.NumBattles - obj.NumWins - obj.NumTies}.WinRatio()), nil
}

func (r *submissionResolver) UnratedBattles(ctx context.Context, obj *ent.Submission) ([]*arena.UnratedCount, error) {
	return arena.ListUnrated(obj.Unrated), nil
}

func (r *submissionResolver) IneligibleReason(ctx context.Context, obj *ent.Submission) (*string, error) {
	ratings, err := r.s.Arena.Boards.Last(ctx)
	if err != nil {
		return nil, err
	}
	if reason := ratings.IneligibleReason(obj); reason != "" {
		return &reason, nil
	}
	return nil, nil
}

func (r *submissionResolver) Rating(ctx context.Context, obj *ent.Submission, adjusted bool, independent bool) (*board.Rating, error) {
	row, err := r.s.Arena.RowOf(ctx, obj, board.Method{Adjusted: adjusted, Independent: independent})
	if row == nil {
		return nil, err
	}
	return &row.Rating, nil
}

func (r *submissionResolver) LeaderboardEntry(ctx context.Context, obj *ent.Submission, adjusted bool, independent bool) (*arena.Row, error) {
	return r.s.Arena.RowOf(ctx, obj, board.Method{Adjusted: adjusted, Independent: independent})
}

func (r *submissionResolver) RatingHistory(ctx context.Context, obj *ent.Submission) ([]*ent.RatingSnapshot, error) {
	history, err := obj.RatingHistory(ctx)
	return oldestFirst(history, func(s *ent.RatingSnapshot) string { return s.ID }), err
}

func (r *subscriptionResolver) Leaderboard(ctx context.Context, first *int, after *entgql.Cursor[string], where *board.Filter, orderBy *graph.LeaderboardOrder, adjusted bool, bestPerModelGroup bool, independent bool, tag *string) (<-chan *arena.Leaderboard, error) {
	method := board.Method{Adjusted: adjusted, Independent: independent}
	page, err := r.boardPage(first, after, where, orderBy, board.Query{Method: method, BestPerModelGroup: bestPerModelGroup})
	if err != nil {
		return nil, err
	}
	page.Tag = tag
	return r.s.Arena.WatchLeaderboard(ctx, page)
}

func (r *leaderboardFilterResolver) RankingGroup(ctx context.Context, obj *board.Filter, data *graph.RankingGroup) error {
	if data != nil {
		obj.Blended = new(*data == graph.RankingGroupBlended)
	}
	return nil
}

func (r *Resolver) LeaderboardConnection() graph.LeaderboardConnectionResolver {
	return &leaderboardConnectionResolver{r}
}

func (r *Resolver) RatingSnapshot() graph.RatingSnapshotResolver { return &ratingSnapshotResolver{r} }

func (r *Resolver) Retirement() graph.RetirementResolver { return &retirementResolver{r} }

func (r *Resolver) LeaderboardFilter() graph.LeaderboardFilterResolver {
	return &leaderboardFilterResolver{r}
}

type (
	leaderboardConnectionResolver struct{ *Resolver }
	ratingSnapshotResolver        struct{ *Resolver }
	retirementResolver            struct{ *Resolver }
	leaderboardFilterResolver     struct{ *Resolver }
)
