package arena

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/arena/lazy"
	"github.com/tiltyard/tiltyard/internal/arena/segment"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/logging"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/recovery"
)

// Row is a row of the leaderboard as it is shown.
type Row struct {
	*board.Row
	submission lazy.Submission
}

// Submission returns the row's submission.
func (r *Row) Submission(ctx context.Context) (*ent.Submission, error) { return r.submission.Load(ctx) }

// NumBattles returns how many battles the rating rests on.
func (r *Row) NumBattles() int { return r.Record.Battles() }

// WinRatio returns the share of those that it won.
func (r *Row) WinRatio() float64 { return r.Record.WinRatio() }

// Page picks rows of the leaderboard.
type Page struct {
	board.Query
	// Tag, if set, rates by the battles that have it.
	Tag           *string
	Offset, Limit int
}

// Leaderboard is a page of the leaderboard.
type Leaderboard struct {
	board.View
	// Shown holds the page's rows, of which the first is at Offset in the view.
	Shown  []*Row
	Offset int
}

// TotalCount returns how many rows match.
func (l *Leaderboard) TotalCount() int { return len(l.Rows) }

// Leaderboard returns a page of the board as it stands.
func (s *Service) Leaderboard(ctx context.Context, page Page) (*Leaderboard, error) {
	ratings, err := s.Boards.Board(ctx)
	if err != nil {
		return nil, err
	}
	return s.pageOf(ctx, ratings, page)
}

// WatchLeaderboard streams a page, at once and again when the board has changed. A slow receiver skips boards.
func (s *Service) WatchLeaderboard(ctx context.Context, page Page) (<-chan *Leaderboard, error) {
	s.AwaitCount(ctx) // As for a query, the first page has the caller's own votes.
	ratings, err := s.Boards.Board(ctx)
	if err != nil {
		return nil, err
	}
	shown, err := s.pageOf(ctx, ratings, page)
	if err != nil {
		return nil, err
	}
	pages := make(chan *Leaderboard)
	go recovery.Run(ctx, "watch the leaderboard", func() {
		defer close(pages)
		for {
			select {
			case pages <- shown:
			case <-ctx.Done():
				return
			}
			// Readers may hurry the fits, and each page costs a query.
			select {
			case <-time.After(s.config.Board.Interval):
			case <-ctx.Done():
				return
			}
			ratings = s.nextBoard(ctx, ratings, page)
			if ratings == nil {
				return
			}
			next, err := s.pageOf(ctx, ratings, page)
			if err != nil {
				logging.Failure(ctx, "a subscription to the leaderboard of a tag failed", err)
				return
			}
			shown = next
		}
	})
	return pages, nil
}

// nextBoard waits for a change, and returns nil when the stream is to end. A tag's board may have been an old one
// at the last change, and erasure changes it alone, so it is also looked at now and then.
func (s *Service) nextBoard(ctx context.Context, last *board.Board, page Page) *board.Board {
	if page.Tag == nil {
		return s.Boards.After(ctx, last)
	}
	waiting, cancel := context.WithTimeout(ctx, segment.MinAge)
	defer cancel()
	next := s.Boards.After(waiting, last)
	if next == nil && waiting.Err() != nil && ctx.Err() == nil {
		return last
	}
	return next
}

func (s *Service) pageOf(ctx context.Context, ratings *board.Board, page Page) (*Leaderboard, error) {
	if page.Tag != nil {
		var err error
		ratings, err = s.Segments.Board(ctx, ratings, *page.Tag, page.Adjusted)
		if err != nil {
			return nil, err
		}
	}
	l, subs := &Leaderboard{View: ratings.View(page.Query), Offset: page.Offset}, lazy.New(s.db.Read)
	rest := l.Rows[min(page.Offset, len(l.Rows)):]
	for _, row := range rest[:min(page.Limit, len(rest))] {
		l.Shown = append(l.Shown, &Row{row, subs.Add(row.ID)})
	}
	return l, nil
}

// RowOf returns a submission's row, or nil before its first rated battle.
func (s *Service) RowOf(ctx context.Context, sub *ent.Submission, method board.Method) (*Row, error) {
	ratings, err := s.Boards.Board(ctx)
	if err != nil {
		return nil, err
	}
	if row := ratings.RowBy(sub.ID, method); row != nil {
		return &Row{row, lazy.Loaded(sub)}, nil
	}
	return nil, nil
}

// HeadToHead is how two submissions compare.
type HeadToHead struct {
	A, B *ent.Submission
	board.Meetings
	// The rest is nil unless battles connect the two.
	Difference                   *board.Rating
	ChanceABetter, ExpectedScore *float64
}

// HeadToHead returns the record of two submissions against each other, and what all battles say of them.
func (s *Service) HeadToHead(ctx context.Context, slugA, slugB string, independent bool) (*HeadToHead, error) {
	a, aErr := s.submissions.Visible(ctx, slugA)
	b, bErr := s.submissions.Visible(ctx, slugB)
	if err := errors.Join(fault.At(aErr, "a"), fault.At(bErr, "b")); err != nil {
		return nil, err
	}
	if a.ID == b.ID {
		return nil, fault.New(fault.InvalidInput, "a and b are the same submission.").WithHint("Name two.").At("b")
	}
	meetings, err := board.ReadMeetings(ctx, s.db.Read, a.ID, b.ID)
	if err != nil {
		return nil, err
	}
	h := &HeadToHead{A: a, B: b, Meetings: meetings}

	ratings, err := s.Boards.Board(ctx)
	if err != nil {
		return nil, err
	}
	if d, ok := ratings.Difference(a.ID, b.ID, board.Method{Independent: independent}); ok {
		h.Difference = &board.Rating{Value: d.Value, StandardError: d.StandardError, Support: d.Support}
		h.ChanceABetter, h.ExpectedScore = new(d.ChanceBetter()), new(rating.WinChance(d.Value, 0))
	}
	return h, nil
}

// State is the arena as a whole.
type State struct {
	PoolSize, RatedBattles, MinBattles int
	UnratedBattles                     []*UnratedCount
	RetirementBar                      *float64
}

// UnratedCount is how many votes went unrated for one reason.
type UnratedCount struct {
	Reason record.UnratedReason
	Count  int
}

// ListUnrated lists the reasons that have occurred, by name.
func ListUnrated(counts record.Unrated) []*UnratedCount {
	list := make([]*UnratedCount, 0, len(counts))
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		list = append(list, &UnratedCount{reason, counts[reason]})
	}
	return list
}

// State returns the arena's totals.
func (s *Service) State(ctx context.Context) (*State, error) {
	ratings, err := s.Boards.Board(ctx)
	if err != nil {
		return nil, err
	}
	ledger, err := board.ReadLedger(ctx, s.db.Read)
	if err != nil {
		return nil, err
	}
	pool, err := s.db.Read.Submission.Query().Where(s.submissions.TakesBattles()).Count(ctx)
	if err != nil {
		return nil, fmt.Errorf("count the pool: %w", err)
	}
	return &State{
		PoolSize: pool, RatedBattles: ledger.Rated, UnratedBattles: ListUnrated(ledger.Unrated),
		MinBattles: s.config.Board.MinBattles, RetirementBar: ratings.PoolBar(),
	}, nil
}
