package abtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/statuschange"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// prepareWithin is how long a test waits for its submissions to be deployed.
const prepareWithin = 24 * time.Hour

// Advance ends the tests that are out of time, starts those whose turn has come, and releases the submissions
// that no test holds.
func (s *Service) Advance(ctx context.Context) error {
	ctx = viewer.System(ctx)
	anyTest, testsErr := s.db.Read.ABTest.Query().Where(unfinished()).Exist(ctx)
	anyHeld, heldErr := s.db.Read.Submission.Query().Where(takenByTest()).Exist(ctx)
	if err := errors.Join(testsErr, heldErr); err != nil {
		return fmt.Errorf("look for unfinished A/B tests: %w", err)
	}
	if !anyTest && !anyHeld {
		return nil
	}
	if err := s.db.Write(ctx, s.advanceAll); err != nil {
		return fmt.Errorf("advance the A/B tests: %w", err)
	}
	return nil
}

func (s *Service) advanceAll(ctx context.Context, tx *store.Tx) error {
	if err := release(ctx, tx); err != nil {
		return err
	}
	// Tests start in order of age, so those that have a place come first.
	tests, err := tx.ABTest.Query().Where(unfinished()).Order(entabtest.ByID()).All(ctx)
	if err != nil {
		return err
	}
	places := s.config.AtOnce
	for _, t := range tests {
		if t.Status == entabtest.StatusQUEUED && places <= 0 {
			break
		}
		ended, err := s.advance(ctx, tx, t)
		if err != nil {
			return err
		}
		if !ended {
			places--
		}
	}
	return nil
}

func (s *Service) advance(ctx context.Context, tx *store.Tx, t *ent.ABTest) (ended bool, err error) {
	now := time.Now().Truncate(time.Microsecond)
	switch overdue := t.DueAt != nil && now.After(*t.DueAt); {
	case t.Status == entabtest.StatusQUEUED:
		t.DueAt = new(now.Add(prepareWithin))
	case t.Status == entabtest.StatusPREPARING && overdue:
		return true, end(ctx, tx, t, entabtest.StatusFAILED, nil, fmt.Sprintf("Its submissions were not deployed within %s.", prepareWithin))
	case overdue:
		return true, finish(ctx, tx, t, entabtest.VerdictInconclusive, fmt.Sprintf("It reached its cap of %g days", t.MaxDays))
	case t.Status == entabtest.StatusRUNNING:
		return false, nil
	}

	var waiting string
	for _, id := range []string{t.AID, t.BID} {
		wait, err := s.protect(ctx, tx, t, id)
		if f := fault.As(err); f != nil && !f.Passing {
			return true, end(ctx, tx, t, entabtest.StatusFAILED, nil, f.Message)
		}
		if err != nil {
			return false, err
		}
		if wait != "" {
			waiting = wait
		}
	}
	update := tx.ABTest.Update().Where(entabtest.ID(t.ID)).SetBroughtBack(t.BroughtBack)
	if waiting != "" {
		return false, update.SetStatus(entabtest.StatusPREPARING).SetDetail(waiting).SetDueAt(*t.DueAt).Exec(ctx)
	}
	length := time.Duration(t.MaxDays * float64(24*time.Hour))
	return false, update.SetStatus(entabtest.StatusRUNNING).ClearDetail().SetStartedAt(now).SetDueAt(now.Add(length)).Exec(ctx)
}

// protect takes one step toward making a submission PROTECTED, and says what it still waits for.
func (s *Service) protect(ctx context.Context, tx *store.Tx, t *ent.ABTest, id string) (wait string, err error) {
	sub, err := tx.Submission.Get(ctx, id)
	if err != nil || sub.Status == entsub.StatusPROTECTED {
		return "", err
	}
	deploying := fmt.Sprintf("Waiting for %s to be deployed.", sub.Slug)
	if sub.Status == entsub.StatusPENDING {
		return deploying, nil
	}
	if leaving, err := sub.QueryRuns().Where(pipelinerun.KindEQ(pipelinerun.KindTEARDOWN), run.Unfinished()).Exist(ctx); err != nil || leaving {
		return fmt.Sprintf("Waiting for the teardown of %s to end.", sub.Slug), err
	}
	ready, err := tx.Submission.Query().Where(entsub.ID(id), submission.CanAnswer()).Exist(ctx)
	if err != nil {
		return "", err
	}
	if !ready && slices.Contains(t.BroughtBack, id) {
		return "", fault.New(fault.InvalidState, "%s could not be deployed again. Its newest run says why.", sub.Slug)
	}

	if sub.ReturnsTo == nil {
		returnsTo := entsub.ReturnsToINACTIVE
		if sub.Status == entsub.StatusDEPLOYED {
			returnsTo = entsub.ReturnsToDEPLOYED
		}
		if err := tx.Submission.Update().Where(entsub.ID(id)).SetReturnsTo(returnsTo).Exec(ctx); err != nil {
			return "", err
		}
	}
	cause := submission.Cause{Reason: statuschange.ReasonABTest, Detail: fmt.Sprintf("The A/B test %s needs it.", t.ID)}
	if ready {
		return "", submission.Move(ctx, tx, id, entsub.StatusPROTECTED, cause)
	}
	t.BroughtBack = append(t.BroughtBack, id)
	return deploying, s.bringBack(ctx, tx, id, cause)
}

// bringBack undoes a redeploy that is refused halfway, as that of a blend without its members is, so that the rest can commit.
func (s *Service) bringBack(ctx context.Context, tx *store.Tx, id string, cause submission.Cause) error {
	if _, err := tx.ExecContext(ctx, "SAVEPOINT bring_back"); err != nil {
		return err
	}
	_, err := s.submissions.BringBack(ctx, tx, id, cause)
	if fault.As(err) != nil {
		if _, err := tx.ExecContext(ctx, "ROLLBACK TO SAVEPOINT bring_back"); err != nil {
			return err
		}
	}
	return err
}

// takenByTest matches the submissions that a test has taken and that are not on their way to being deployed.
func takenByTest() predicate.Submission {
	return entsub.And(entsub.ReturnsToNotNil(), entsub.StatusNEQ(entsub.StatusPENDING))
}

// release gives back their former status to the submissions that no test holds any more.
func release(ctx context.Context, tx *store.Tx) error {
	tests, err := tx.ABTest.Query().Where(active()).All(ctx)
	if err != nil {
		return err
	}
	var held []string
	for _, t := range tests {
		held = append(held, t.AID, t.BID)
	}
	subs, err := tx.Submission.Query().Where(takenByTest(), entsub.IDNotIn(held...)).WithAliases().All(ctx)
	if err != nil {
		return err
	}
	for _, sub := range subs {
		if err := releaseOne(ctx, tx, sub); err != nil {
			return err
		}
	}
	return nil
}

func releaseOne(ctx context.Context, tx *store.Tx, sub *ent.Submission) error {
	to := entsub.Status(*sub.ReturnsTo)
	if len(sub.Edges.Aliases) > 0 {
		to = entsub.StatusDEPLOYED
	}
	if sub.Status == entsub.StatusPROTECTED || sub.Status == entsub.StatusDEPLOYED {
		cause := submission.Cause{Reason: statuschange.ReasonABTest, Detail: "Its A/B test has ended."}
		if err := submission.Move(ctx, tx, sub.ID, to, cause); err != nil {
			return err
		}
	}
	return tx.Submission.Update().Where(entsub.ID(sub.ID)).ClearReturnsTo().Exec(ctx)
}
