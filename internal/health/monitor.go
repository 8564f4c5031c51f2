package health

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/logging"
	"github.com/tiltyard/tiltyard/internal/periodic"
	"github.com/tiltyard/tiltyard/internal/recovery"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

const (
	// failuresToRetire keeps a few failures from standing for a long time of them.
	failuresToRetire = 10
	// lastKept is what a battle needs.
	lastKept = 2
	// checksAtOnce bounds the questions under way.
	checksAtOnce = 8
	// unwatchedAfter is how overdue a check must be to show that no server was watching.
	unwatchedAfter = 15 * time.Minute
)

// Monitor checks the submissions that are under suspicion with a question of the server's own, and
// retires those that go on failing it.
//
// It asks each submission one question at a time, and holds no lock or transaction meanwhile. It
// keeps only the times of its last questions, so every worker may run one: together they ask more
// often, and each retirement is decided inside its transaction.
type Monitor struct {
	DB   *store.DB
	Rest Rest
	// RetireAfter is how long a submission may fail every reply. Zero means for ever.
	RetireAfter time.Duration
	// HideFor keeps a failed check from the owner for as long as a failure in a battle, which may have led to it.
	HideFor time.Duration
	// Pool matches the submissions that take battles.
	Pool func() predicate.Submission
	// Ask puts the question to a submission.
	Ask func(context.Context, *ent.Submission) Attempt
	// Retire makes a submission inactive, and reports whether it could.
	Retire func(ctx context.Context, tx *store.Tx, id, detail string) (bool, error)

	mu sync.Mutex
	// asking holds the ids of the submissions that are being asked.
	asking map[string]bool
	// asked says when each last question ended, for the submissions that are still under suspicion.
	asked map[string]time.Time
}

// Run looks for due checks at each interval. It returns when the context and its checks have ended.
func (m *Monitor) Run(ctx context.Context, interval time.Duration) {
	var checks sync.WaitGroup
	defer checks.Wait()
	periodic.Run(ctx, interval, func() { m.startChecks(viewer.System(ctx), &checks) })
}

func live() predicate.Submission {
	return submission.StatusIn(submission.StatusDEPLOYED, submission.StatusPROTECTED)
}

func (m *Monitor) startChecks(ctx context.Context, checks *sync.WaitGroup) {
	suspects, err := m.DB.Read.Submission.Query().Where(live(), submission.FailedAtNotNil()).All(ctx)
	if err != nil {
		logging.Failure(ctx, "a health check could not be made", fmt.Errorf("list failing submissions: %w", err))
		return
	}
	for _, sub := range m.claimDue(suspects) {
		checks.Go(func() {
			defer m.release(sub.ID)
			logging.Failure(ctx, "a health check could not be made", recovery.Call(func() error { return m.check(ctx, sub) }))
		})
	}
}

// pause is the time between two questions to one submission.
func (m *Monitor) pause() time.Duration {
	if m.RetireAfter == 0 {
		return m.Rest.For
	}
	return min(m.Rest.For, m.RetireAfter)
}

// claimDue returns the suspects to ask now, those first that have gone longest without a question.
func (m *Monitor) claimDue(suspects []*ent.Submission) (due []*ent.Submission) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.asking == nil {
		m.asking = map[string]bool{}
	}
	asked := map[string]time.Time{}
	for _, sub := range suspects {
		// A question from before the present failures began says nothing of them.
		if sub.FailingSince == nil || m.asked[sub.ID].After(*sub.FailingSince) {
			asked[sub.ID] = m.asked[sub.ID]
		}
	}
	m.asked = asked

	slices.SortStableFunc(suspects, func(a, b *ent.Submission) int { return asked[a.ID].Compare(asked[b.ID]) })
	for _, sub := range suspects {
		// One that rests is asked at once, so that a caller cannot keep it out of battles. Any other
		// first gets time to answer a caller, which costs no question.
		urgent := sub.FailuresInARow >= m.Rest.After || time.Since(*sub.FailedAt) >= m.pause()
		if urgent && time.Since(asked[sub.ID]) >= m.pause() && !m.asking[sub.ID] && len(m.asking) < checksAtOnce {
			m.asking[sub.ID] = true
			due = append(due, sub)
		}
	}
	return due
}

func (m *Monitor) release(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.asking, id)
	m.asked[id] = time.Now()
}

func (m *Monitor) check(ctx context.Context, sub *ent.Submission) error {
	attempt := m.Ask(ctx, sub)
	switch {
	case attempt.Err == nil:
		return Record(ctx, m.DB, sub, attempt, nil)
	case fault.As(attempt.Err) == nil:
		return fmt.Errorf("ask %s: %w", sub.Slug, attempt.Err)
	case attempt.effect() == none:
		return nil
	}
	f := fault.As(attempt.Err)
	retired, err := store.Transact(ctx, m.DB, func(ctx context.Context, tx *store.Tx) (bool, error) {
		if err := m.recordFailedCheck(ctx, tx, sub.ID, f); err != nil {
			return false, err
		}
		return m.retireIfDue(ctx, tx, sub.ID, f)
	})
	if err != nil {
		return fmt.Errorf("record the failed check of %s: %w", sub.Slug, err)
	}
	slog.WarnContext(ctx, "a submission failed its health check", "submission", sub.Slug, "code", f.Code, "error", f.Message, "retired", retired)
	return nil
}

func (m *Monitor) recordFailedCheck(ctx context.Context, tx *store.Tx, id string, f *fault.Error) error {
	// Time in which nobody asked is no time of failing.
	unwatched := submission.FailedAtLT(time.Now().Add(-m.pause() - unwatchedAfter))
	if err := update(tx, id).Where(unwatched).ClearFailingSince().Exec(ctx); err != nil {
		return err
	}
	first, err := tx.Submission.Query().Where(submission.ID(id), submission.FailuresInARow(0)).Exist(ctx)
	if err != nil {
		return err
	}
	// Further ones would push the callers' failures out of the owner's list.
	if first {
		if err := report(ctx, tx, id, f, new(time.Now().Add(m.HideFor))); err != nil {
			return err
		}
	}
	return count(ctx, tx, id)
}

func (m *Monitor) retireIfDue(ctx context.Context, tx *store.Tx, id string, f *fault.Error) (bool, error) {
	sub, err := tx.Submission.Get(ctx, id)
	if err != nil || m.RetireAfter == 0 || sub.FailuresInARow < failuresToRetire || time.Since(*sub.FailingSince) < m.RetireAfter {
		return false, err
	}
	for _, group := range []predicate.Submission{m.Pool(), live()} {
		ids, err := tx.Submission.Query().Where(group).Limit(lastKept + 1).IDs(ctx)
		if err != nil || len(ids) <= lastKept && slices.Contains(ids, id) {
			return false, err
		}
	}
	return m.Retire(ctx, tx, id, fmt.Sprintf("Its last %d replies all failed, over more than %s. The last was to the server's own question: %s",
		sub.FailuresInARow, m.RetireAfter, f.Error()))
}
