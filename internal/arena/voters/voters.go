// Package voters lists who votes, so that an admin or an app can find the few who sway the ratings.
package voters

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/developer"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/arena"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// reuseWithin is how long the later pages of a list are cut from the figures of its first.
const reuseWithin = time.Minute

// Service lists voters. Any goroutine may use it. A list reads all the votes of its voters, so one is made at a
// time, and the last is kept for its later pages. A first page is always made afresh.
type Service struct {
	db *store.DB
	// last holds one census, which may be nil. Taking it out is the turn to read votes.
	last chan *census
}

// New returns a Service.
func New(db *store.DB) *Service {
	s := &Service{db: db, last: make(chan *census, 1)}
	s.last <- nil
	return s
}

// Order is what a list begins with.
type Order string

// The orders. Those by an oddity go by how unlikely it is to be chance, so 40 votes of 40 come before 3 of 3.
const (
	ByShare        Order = "SHARE"
	ByOneSeat      Order = "ONE_SEAT"
	ByAgainstCrowd Order = "AGAINST_CROWD"
)

func (o Order) key(f *Figures) float64 {
	switch o {
	case ByOneSeat:
		return f.oneSeat().surprise()
	case ByAgainstCrowd:
		return f.againstCrowd.surprise()
	}
	return float64(f.NumVotes)
}

// Filter says which voters to list. A nil field asks for nothing.
type Filter struct {
	// Developer is the uid of an account. By default an admin gets the voters of all, and an app its own.
	Developer *string
	Void, Odd *bool
}

// Query describes a page of the list.
type Query struct {
	Filter
	OrderBy       Order
	Offset, Limit int
}

// Voter is an entry of the list.
type Voter struct {
	*Figures
	// Developer is the uid of the account that named the voter.
	Name, Developer     string
	VoidedAt            *time.Time
	Void, VoidedByAdmin bool
	Erased              bool
}

// Page is a part of the list, of which the first is at Offset.
type Page struct {
	Voters             []*Voter
	Offset, TotalCount int
}

// List returns a page of the voters who have a rated vote or are void.
func (s *Service) List(ctx context.Context, q Query) (*Page, error) {
	uid := *cmp.Or(q.Developer, new(""))
	developerID, err := arena.ManagedAccount(ctx, s.db.Read, uid)
	if err != nil {
		return nil, err
	}
	if uid == "" && viewer.From(ctx).IsAdmin() {
		developerID = ""
	}
	ctx = viewer.System(ctx)
	c, err := s.census(ctx, developerID, q.Offset > 0)
	if err != nil {
		return nil, fmt.Errorf("add up the votes of voters: %w", err)
	}

	list := slices.DeleteFunc(slices.Clone(c.voters), func(f *Figures) bool {
		return q.Void != nil && *q.Void != f.void || q.Odd != nil && *q.Odd != (len(f.Oddities()) > 0)
	})
	slices.SortFunc(list, func(x, y *Figures) int {
		return cmp.Or(cmp.Compare(q.OrderBy.key(y), q.OrderBy.key(x)), cmp.Compare(x.id, y.id))
	})
	rest := list[min(q.Offset, len(list)):]
	named, err := s.name(ctx, rest[:min(q.Limit, len(rest))])
	if err != nil {
		return nil, fmt.Errorf("read voters: %w", err)
	}
	return &Page{Voters: named, Offset: q.Offset, TotalCount: len(list)}, nil
}

func (s *Service) census(ctx context.Context, developerID string, mayReuse bool) (*census, error) {
	var last *census
	select {
	case last = <-s.last:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer func() { s.last <- last }()
	if mayReuse && last != nil && last.developerID == developerID && time.Since(last.at) < reuseWithin {
		return last, nil
	}
	last, err := takeCensus(ctx, s.db, developerID)
	return last, err
}

// name reads the voters' rows, which are never kept: an erased name must be gone at once.
func (s *Service) name(ctx context.Context, figures []*Figures) ([]*Voter, error) {
	ids := make([]string, len(figures))
	for i, f := range figures {
		ids[i] = f.id
	}
	rows, err := s.db.Read.Voter.Query().Where(voter.IDIn(ids...)).All(ctx)
	if err != nil {
		return nil, err
	}
	developerIDs := make([]string, len(rows))
	for i, row := range rows {
		developerIDs[i] = row.DeveloperID
	}
	accounts, err := s.db.Read.Developer.Query().Where(developer.IDIn(developerIDs...)).All(ctx)
	if err != nil {
		return nil, err
	}
	uids := map[string]string{}
	for _, account := range accounts {
		uids[account.ID] = account.UID
	}
	named := make([]*Voter, len(figures))
	for i, row := range store.InOrder(ids, rows, func(row *ent.Voter) string { return row.ID }) {
		named[i] = &Voter{
			Figures: figures[i], Name: row.Name, Developer: uids[row.DeveloperID],
			Void: row.VoidedAt != nil, VoidedAt: row.VoidedAt, VoidedByAdmin: row.VoidedByAdmin, Erased: row.ErasedAt != nil,
		}
	}
	return named, nil
}
