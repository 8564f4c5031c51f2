// Package usage adds up what replies take, by day, submission and the account that asked.
package usage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/dailyusage"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/logging"
	"github.com/tiltyard/tiltyard/internal/periodic"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Amount is a sum of replies.
type Amount struct {
	Replies       int64   `json:"replies"`
	InputTokens   int64   `json:"input_tokens"`
	OutputTokens  int64   `json:"output_tokens"`
	EngineSeconds float64 `json:"engine_seconds"`
}

func (a Amount) plus(b Amount) Amount {
	return Amount{a.Replies + b.Replies, a.InputTokens + b.InputTokens, a.OutputTokens + b.OutputTokens, a.EngineSeconds + b.EngineSeconds}
}

type key struct{ day, submissionID, developerID string }

func (k key) compare(other key) int {
	return cmp.Or(cmp.Compare(k.day, other.day), cmp.Compare(k.submissionID, other.submissionID), cmp.Compare(k.developerID, other.developerID))
}

// Service records and reports usage.
//
// It is safe for concurrent use, also by several processes. Record only adds to sums in memory, under mu. Flush adds
// those to the table without the write lock. Flushes take turns under flushing, so that when one returns, all that
// was recorded before it is in the table. A process that is killed loses what it has not flushed.
type Service struct {
	db       *store.DB
	flushing sync.Mutex

	mu        sync.Mutex
	unflushed map[key]Amount
}

// New returns a Service.
func New(db *store.DB) *Service { return &Service{db: db, unflushed: map[key]Amount{}} }

type accountKey struct{}

// ChargeTo returns a context whose replies count for that account, for work that has no viewer.
func ChargeTo(ctx context.Context, developerID string) context.Context {
	return context.WithValue(ctx, accountKey{}, developerID)
}

// Record counts replies of a submission: for the account of ChargeTo, else for the viewer's, else for its owner.
func (s *Service) Record(ctx context.Context, sub *ent.Submission, cost record.Cost) {
	charged, _ := ctx.Value(accountKey{}).(string)
	k := key{time.Now().UTC().Format(time.DateOnly), sub.ID, cmp.Or(charged, viewer.From(ctx).DeveloperID, sub.DeveloperID)}
	s.add(k, Amount{int64(cost.Replies), int64(cost.InputTokens), int64(cost.OutputTokens), cost.Seconds})
}

func (s *Service) add(k key, a Amount) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unflushed[k] = s.unflushed[k].plus(a)
}

func (s *Service) take() map[key]Amount {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.unflushed
	s.unflushed = map[key]Amount{}
	return taken
}

// Run flushes at intervals until the context ends. The last Flush is left to the caller, for when no more replies are made.
func (s *Service) Run(ctx context.Context, interval time.Duration) {
	periodic.Run(ctx, interval, func() { logging.Failure(ctx, "storing usage failed", s.Flush(ctx)) })
}

// Flush stores what has been recorded. After a failure it stays for the next.
func (s *Service) Flush(ctx context.Context) error {
	s.flushing.Lock()
	defer s.flushing.Unlock()
	sums := s.take()
	if len(sums) == 0 {
		return nil
	}
	err := s.db.WriteRows(ctx, func(ctx context.Context, tx *store.Tx) error {
		// All processes lock the rows in one order, or two could wait for each other.
		for _, k := range slices.SortedFunc(maps.Keys(sums), key.compare) {
			if err := addToRow(ctx, tx, k, sums[k]); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		return nil
	}
	for k, a := range sums {
		s.add(k, a)
	}
	return fmt.Errorf("store usage: %w", err)
}

func addToRow(ctx context.Context, tx *store.Tx, k key, a Amount) error {
	return tx.DailyUsage.Create().SetDay(k.day).SetSubmissionID(k.submissionID).SetDeveloperID(k.developerID).
		SetReplies(a.Replies).SetInputTokens(a.InputTokens).SetOutputTokens(a.OutputTokens).SetEngineSeconds(a.EngineSeconds).
		OnConflictColumns(dailyusage.FieldDay, dailyusage.FieldSubmissionID, dailyusage.FieldDeveloperID).
		Update(func(u *ent.DailyUsageUpsert) {
			u.AddReplies(a.Replies).AddInputTokens(a.InputTokens).AddOutputTokens(a.OutputTokens).AddEngineSeconds(a.EngineSeconds)
		}).Exec(ctx)
}
