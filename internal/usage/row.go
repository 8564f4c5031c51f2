package usage

import (
	"context"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/arena/lazy"
	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/store"
)

// Row is one line of a report. What it is not broken down by is nil.
type Row struct {
	Day *string
	Amount

	submission  lazy.Submission
	developerID string
	client      *ent.Client
	page        *store.Batch[*Row]
}

func (s *Service) rows(groups []group) []*Row {
	subs, page, rows := lazy.New(s.db.Read), &store.Batch[*Row]{}, make([]*Row, len(groups))
	for i, g := range groups {
		rows[i] = &Row{Amount: g.Amount, submission: subs.Add(g.SubmissionID), developerID: g.DeveloperID, client: s.db.Read, page: page}
		if g.Day != "" {
			rows[i].Day = &g.Day
		}
	}
	page.Add(rows...)
	return rows
}

// Submission returns the submission that was asked.
func (r *Row) Submission(ctx context.Context) (*ent.Submission, error) { return r.submission.Load(ctx) }

// Developer returns the account that asked.
func (r *Row) Developer(ctx context.Context) (*ent.Developer, error) {
	return auth.LoadDeveloper(ctx, r.client, r.page, r, func(r *Row) string { return r.developerID })
}
