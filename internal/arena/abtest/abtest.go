// Package abtest runs A/B tests: it queues them, protects their submissions, counts their votes and gives the verdict.
package abtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/ent/predicate"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Config says how A/B tests run.
type Config struct {
	// Share is the part of all battles that the running tests divide among them. The rest of the pool learns from what is left.
	Share float64
	// AtOnce is how many tests run together.
	AtOnce int
	// MaxBattles and MaxDays are the caps of a test that names none.
	MaxBattles int
	MaxDays    float64
}

// MostDays is the longest cap that a test may have.
const MostDays = 365

// Service runs A/B tests. All its state is in the database, and changes under the write lock.
type Service struct {
	db          *store.DB
	submissions *submission.Service
	config      Config
}

// New returns a Service.
func New(db *store.DB, submissions *submission.Service, config Config) *Service {
	return &Service{db: db, submissions: submissions, config: config}
}

// Input asks for an A/B test.
type Input struct {
	A, B            string
	MaxBattles      *int
	MaxDays         *float64
	BattlesPerVoter *int
}

func running() predicate.ABTest { return entabtest.StatusEQ(entabtest.StatusRUNNING) }

func active() predicate.ABTest {
	return entabtest.StatusIn(entabtest.StatusPREPARING, entabtest.StatusRUNNING)
}

func unfinished() predicate.ABTest {
	return entabtest.Or(entabtest.StatusEQ(entabtest.StatusQUEUED), active())
}

// Create queues a test, and starts it if it is its turn. It is for admins, since a test shields from retirement.
func (s *Service) Create(ctx context.Context, in Input) (*ent.ABTest, error) {
	if err := viewer.Require(ctx); err != nil {
		return nil, err
	}
	in.MaxBattles = cmp.Or(in.MaxBattles, &s.config.MaxBattles)
	in.MaxDays = cmp.Or(in.MaxDays, &s.config.MaxDays)
	in.BattlesPerVoter = cmp.Or(in.BattlesPerVoter, new(rating.BattlesPerVoter))
	a, aErr := s.contestant(ctx, in.A, "a")
	b, bErr := s.contestant(ctx, in.B, "b")
	if err := errors.Join(aErr, bErr, in.check()); err != nil {
		return nil, err
	}

	return s.change(ctx, func(ctx context.Context, tx *store.Tx) (string, error) {
		twin, err := tx.ABTest.Query().Where(unfinished(), entabtest.AIDIn(a.ID, b.ID), entabtest.BIDIn(a.ID, b.ID)).FirstID(ctx)
		if err == nil {
			return "", fault.New(fault.Conflict, "The test %s is already comparing these two.", twin).WithHint("Wait for it, or cancel it.")
		}
		if !ent.IsNotFound(err) {
			return "", err
		}
		t, err := tx.ABTest.Create().SetAID(a.ID).SetBID(b.ID).SetMaxBattles(*in.MaxBattles).SetMaxDays(*in.MaxDays).
			SetBattlesPerVoter(*in.BattlesPerVoter).SetDetail("Waiting for an earlier test to end.").Save(ctx)
		if err != nil {
			return "", err
		}
		return t.ID, nil
	})
}

// check takes an input whose defaults have been filled in.
func (in Input) check() error {
	var faults []error
	if in.A == in.B {
		faults = append(faults, fault.New(fault.InvalidInput, "a and b are the same submission.").WithHint("Name two.").At("b"))
	}
	if *in.MaxBattles < 1 {
		faults = append(faults, fault.New(fault.OutOfRange, "maxBattles is %d.", *in.MaxBattles).WithHint("Use 1 or more.").At("maxBattles"))
	}
	if days := *in.MaxDays; !(days > 0 && days <= MostDays) {
		faults = append(faults, fault.New(fault.OutOfRange, "maxDays is %g.", days).WithHint("Use more than 0, up to %d.", MostDays).At("maxDays"))
	}
	if *in.BattlesPerVoter < 0 {
		faults = append(faults, fault.New(fault.OutOfRange, "battlesPerVoter is %d.", *in.BattlesPerVoter).
			WithHint("Use 1 or more, or 0 for no cap.").At("battlesPerVoter"))
	}
	return errors.Join(faults...)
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

// Cancel ends a test without a verdict. It is for admins.
func (s *Service) Cancel(ctx context.Context, testID string) (*ent.ABTest, error) {
	if err := viewer.Require(ctx); err != nil {
		return nil, err
	}
	return s.change(ctx, func(ctx context.Context, tx *store.Tx) (string, error) {
		t, err := tx.ABTest.Get(ctx, testID)
		switch {
		case ent.IsNotFound(err):
			return "", fault.New(fault.NotFound, "There is no A/B test %.80q.", testID).At("abTest")
		case err != nil || t.Status == entabtest.StatusCANCELED:
			return testID, err
		case t.FinishedAt != nil:
			return "", fault.New(fault.InvalidState, "The test has already ended as %s.", t.Status).At("abTest")
		}
		return testID, end(ctx, tx, t, entabtest.StatusCANCELED, nil, fmt.Sprintf("Canceled by %s.", viewer.From(ctx).UID))
	})
}

// change lets the queue move on in the same transaction, and returns the test as it then stands.
func (s *Service) change(ctx context.Context, fn func(context.Context, *store.Tx) (testID string, err error)) (*ent.ABTest, error) {
	testID, err := store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (string, error) {
		testID, err := fn(ctx, tx)
		if err != nil {
			return "", err
		}
		return testID, s.advanceAll(ctx, tx)
	})
	if err != nil {
		return nil, fmt.Errorf("change an A/B test: %w", err)
	}
	return s.db.Read.ABTest.Get(ctx, testID)
}

// ReservedPairs returns the submissions of each running test if a battle falls to the tests, which Config.Share of them do.
func (s *Service) ReservedPairs(ctx context.Context) ([][2]string, error) {
	if rand.Float64() >= s.config.Share {
		return nil, nil
	}
	tests, err := s.db.Read.ABTest.Query().Where(running()).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the running A/B tests: %w", err)
	}
	pairs := make([][2]string, len(tests))
	for i, t := range tests {
		pairs[i] = [2]string{t.AID, t.BID}
	}
	return pairs, nil
}

func end(ctx context.Context, tx *store.Tx, t *ent.ABTest, status entabtest.Status, verdict *entabtest.Verdict, detail string) error {
	err := tx.ABTest.Update().Where(entabtest.ID(t.ID)).SetStatus(status).SetNillableVerdict(verdict).SetDetail(detail).SetFinishedAt(time.Now()).Exec(ctx)
	if err != nil {
		return err
	}
	return release(ctx, tx)
}
