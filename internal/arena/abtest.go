package arena

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/ent/predicate"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// ABTests says how A/B tests run.
type ABTests struct {
	// Share is the part of all battles that the running tests divide among them. The rest of the pool learns from what is left.
	Share float64
	// AtOnce is how many tests run together.
	AtOnce int
	// MaxBattles and MaxDays are the caps of a test that names none.
	MaxBattles int
	MaxDays    float64
}

// MostTestDays is the longest cap that a test may have.
const MostTestDays = 365

// ABTestInput asks for an A/B test.
type ABTestInput struct {
	A, B       string
	MaxBattles *int
	MaxDays    *float64
}

func active() predicate.ABTest { return abtest.StatusIn(abtest.StatusPREPARING, abtest.StatusRUNNING) }

func unfinished() predicate.ABTest { return abtest.Or(abtest.StatusEQ(abtest.StatusQUEUED), active()) }

// CreateABTest queues a test, and starts it if it is its turn. It is for admins, since a test shields from retirement.
func (s *Service) CreateABTest(ctx context.Context, in ABTestInput) (*ent.ABTest, error) {
	if err := viewer.Require(ctx); err != nil {
		return nil, err
	}
	a, aErr := s.contestant(ctx, in.A, "a")
	b, bErr := s.contestant(ctx, in.B, "b")
	faults, battles, days := []error{aErr, bErr}, s.config.ABTests.MaxBattles, s.config.ABTests.MaxDays
	if in.A == in.B {
		faults = append(faults, fault.New(fault.InvalidInput, "a and b are the same submission.").WithHint("Name two.").At("b"))
	}
	if in.MaxBattles != nil {
		if battles = *in.MaxBattles; battles < 1 {
			faults = append(faults, fault.New(fault.OutOfRange, "maxBattles is %d.", battles).WithHint("Use 1 or more.").At("maxBattles"))
		}
	}
	if in.MaxDays != nil {
		if days = *in.MaxDays; !(days > 0 && days <= MostTestDays) {
			faults = append(faults, fault.New(fault.OutOfRange, "maxDays is %g.", days).WithHint("Use more than 0, up to %d.", MostTestDays).At("maxDays"))
		}
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}

	return s.changeTest(ctx, func(ctx context.Context, tx *store.Tx) (string, error) {
		twin, err := tx.ABTest.Query().Where(unfinished(), abtest.AIDIn(a.ID, b.ID), abtest.BIDIn(a.ID, b.ID)).FirstID(ctx)
		if err == nil {
			return "", fault.New(fault.Conflict, "The test %s is already comparing these two.", twin).WithHint("Wait for it, or cancel it.")
		}
		if !ent.IsNotFound(err) {
			return "", err
		}
		t, err := tx.ABTest.Create().SetAID(a.ID).SetBID(b.ID).SetMaxBattles(battles).SetMaxDays(days).SetDetail("Waiting for an earlier test to end.").Save(ctx)
		if err != nil {
			return "", err
		}
		return t.ID, nil
	})
}

func (s *Service) contestant(ctx context.Context, slug, field string) (*ent.Submission, error) {
	sub, err := s.submissions.Visible(ctx, slug)
	switch {
	case err != nil:
	case sub.Kind == entsub.KindIMPORTED:
		err = fault.New(fault.InvalidState, "%s is a name from a battle log, and has no model.", slug)
	case sub.Private:
		err = fault.New(fault.InvalidState, "%s is private, and takes no public battles.", slug).WithHint("Publish it, or use comparisonCreate.")
	case s.submissions.BelowGate(sub):
		err = fault.New(fault.InvalidState, "%s is below the safety gate, and takes no public battles.", slug).WithHint("Use comparisonCreate.")
	}
	return sub, fault.At(err, field)
}

// CancelABTest ends a test without a verdict. It is for admins.
func (s *Service) CancelABTest(ctx context.Context, id string) (*ent.ABTest, error) {
	if err := viewer.Require(ctx); err != nil {
		return nil, err
	}
	return s.changeTest(ctx, func(ctx context.Context, tx *store.Tx) (string, error) {
		t, err := tx.ABTest.Get(ctx, id)
		switch {
		case ent.IsNotFound(err):
			return "", fault.New(fault.NotFound, "There is no A/B test %.80q.", id).At("abTest")
		case err != nil || t.Status == abtest.StatusCANCELED:
			return id, err
		case t.FinishedAt != nil:
			return "", fault.New(fault.InvalidState, "The test has already ended as %s.", t.Status).At("abTest")
		}
		return id, endTest(ctx, tx, t, abtest.StatusCANCELED, nil, fmt.Sprintf("Canceled by %s.", viewer.From(ctx).UID))
	})
}

// changeTest lets the queue move on in the same transaction, and returns the test as it then stands.
func (s *Service) changeTest(ctx context.Context, fn func(context.Context, *store.Tx) (id string, err error)) (*ent.ABTest, error) {
	id, err := store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (string, error) {
		id, err := fn(ctx, tx)
		if err != nil {
			return "", err
		}
		return id, s.advanceTests(ctx, tx)
	})
	if err != nil {
		return nil, err
	}
	return s.db.Read.ABTest.Get(ctx, id)
}

// countForTests adds votes to the running tests, one at a time, so that a test ends on the very vote that decides it.
func countForTests(ctx context.Context, tx *store.Tx, voted []*ent.Battle, subs map[string]*ent.Submission) error {
	duels := slices.DeleteFunc(slices.Clone(voted), func(b *ent.Battle) bool {
		return b.UnratedReason != "" || subs[b.AID].Status != entsub.StatusPROTECTED || subs[b.BID].Status != entsub.StatusPROTECTED
	})
	if len(duels) == 0 {
		return nil
	}
	tests, err := tx.ABTest.Query().Where(abtest.StatusEQ(abtest.StatusRUNNING)).All(ctx)
	for _, t := range tests {
		if err == nil {
			err = countForTest(ctx, tx, t, duels)
		}
	}
	return err
}

func countForTest(ctx context.Context, tx *store.Tx, t *ent.ABTest, duels []*ent.Battle) error {
	r := rating.Record{Wins: t.AWins, Losses: t.BWins, Ties: t.Ties}
	verdict := rating.Undecided
	for _, b := range duels {
		switch {
		case verdict != rating.Undecided || r.Battles() >= t.MaxBattles || b.CreatedAt.Before(*t.StartedAt):
		case b.AID == t.AID && b.BID == t.BID:
			r = r.With(b.Outcome.Score())
		case b.AID == t.BID && b.BID == t.AID:
			r = r.With(1 - b.Outcome.Score())
		}
		verdict = rating.ABVerdict(r.Wins, r.Losses)
	}
	if err := tx.ABTest.Update().Where(abtest.ID(t.ID)).SetAWins(r.Wins).SetBWins(r.Losses).SetTies(r.Ties).Exec(ctx); err != nil {
		return err
	}
	detail := fmt.Sprintf("The evidence reached %.0f after %d battles.", rating.DecideAt, r.Battles())
	switch {
	case verdict == rating.ABetter:
		return endTest(ctx, tx, t, abtest.StatusFINISHED, new(abtest.VerdictABetter), detail)
	case verdict == rating.BBetter:
		return endTest(ctx, tx, t, abtest.StatusFINISHED, new(abtest.VerdictBBetter), detail)
	case r.Battles() >= t.MaxBattles:
		return endTest(ctx, tx, t, abtest.StatusFINISHED, new(abtest.VerdictInconclusive), fmt.Sprintf("It reached its cap of %d battles.", t.MaxBattles))
	}
	return nil
}

func endTest(ctx context.Context, tx *store.Tx, t *ent.ABTest, status abtest.Status, verdict *abtest.Verdict, detail string) error {
	err := tx.ABTest.Update().Where(abtest.ID(t.ID)).SetStatus(status).SetNillableVerdict(verdict).SetDetail(detail).SetFinishedAt(time.Now()).Exec(ctx)
	if err != nil {
		return err
	}
	return release(ctx, tx)
}
