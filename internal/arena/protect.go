package arena

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/abtest"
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

// AdvanceABTests ends the tests that are out of time, starts those whose turn has come, and releases
// the submissions that no test holds.
func (s *Service) AdvanceABTests(ctx context.Context) error {
	ctx = viewer.System(ctx)
	work, err := s.db.Read.ABTest.Query().Where(unfinished()).Exist(ctx)
	if err == nil && !work {
		work, err = s.db.Read.Submission.Query().Where(lent()).Exist(ctx)
	}
	if err != nil || !work {
		return err
	}
	return s.db.Write(ctx, s.advanceTests)
}

func (s *Service) advanceTests(ctx context.Context, tx *store.Tx) error {
	if err := release(ctx, tx); err != nil {
		return err
	}
	// Tests start in order of age, so those that have a place come first.
	tests, err := tx.ABTest.Query().Where(unfinished()).Order(abtest.ByID()).All(ctx)
	places := s.config.ABTests.AtOnce
	for _, t := range tests {
		if err != nil || t.Status == abtest.StatusQUEUED && places <= 0 {
			break
		}
		var ended bool
		if ended, err = s.advanceTest(ctx, tx, t); !ended {
			places--
		}
	}
	return err
}

func (s *Service) advanceTest(ctx context.Context, tx *store.Tx, t *ent.ABTest) (ended bool, err error) {
	now := time.Now().Truncate(time.Microsecond)
	switch overdue := t.DueAt != nil && now.After(*t.DueAt); {
	case t.Status == abtest.StatusQUEUED:
		t.DueAt = new(now.Add(prepareWithin))
	case t.Status == abtest.StatusPREPARING && overdue:
		return true, endTest(ctx, tx, t, abtest.StatusFAILED, nil, fmt.Sprintf("Its submissions were not deployed within %s.", prepareWithin))
	case overdue:
		return true, endTest(ctx, tx, t, abtest.StatusFINISHED, new(abtest.VerdictInconclusive), fmt.Sprintf("It reached its cap of %g days.", t.MaxDays))
	case t.Status == abtest.StatusRUNNING:
		return false, nil
	}

	var waiting string
	for _, id := range []string{t.AID, t.BID} {
		wait, err := s.protect(ctx, tx, t, id)
		if f := fault.As(err); f != nil && !f.Passing {
			return true, endTest(ctx, tx, t, abtest.StatusFAILED, nil, f.Message)
		}
		if err != nil {
			return false, err
		}
		if wait != "" {
			waiting = wait
		}
	}
	update := tx.ABTest.Update().Where(abtest.ID(t.ID)).SetBroughtBack(t.BroughtBack)
	if waiting != "" {
		return false, update.SetStatus(abtest.StatusPREPARING).SetDetail(waiting).SetDueAt(*t.DueAt).Exec(ctx)
	}
	length := time.Duration(t.MaxDays * float64(24*time.Hour))
	return false, update.SetStatus(abtest.StatusRUNNING).ClearDetail().SetStartedAt(now).SetDueAt(now.Add(length)).Exec(ctx)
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

// lent matches the submissions that a test has taken and that are not on their way to being deployed.
func lent() predicate.Submission {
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
	subs, err := tx.Submission.Query().Where(lent(), entsub.IDNotIn(held...)).WithAliases().All(ctx)
	for _, sub := range subs {
		to := entsub.Status(*sub.ReturnsTo)
		if len(sub.Edges.Aliases) > 0 {
			to = entsub.StatusDEPLOYED
		}
		if err == nil && (sub.Status == entsub.StatusPROTECTED || sub.Status == entsub.StatusDEPLOYED) {
			err = submission.Move(ctx, tx, sub.ID, to, submission.Cause{Reason: statuschange.ReasonABTest, Detail: "Its A/B test has ended."})
		}
		if err == nil {
			err = tx.Submission.Update().Where(entsub.ID(sub.ID)).ClearReturnsTo().Exec(ctx)
		}
	}
	return err
}
