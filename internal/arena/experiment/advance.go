package experiment

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/ent/experimentarm"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// prepareWithin is how long an experiment waits for its submissions to be deployed and measured.
const prepareWithin = 24 * time.Hour

// Advance ends the experiments that are out of time, starts those whose turn has come, and lets go of the submissions
// that none needs.
func (s *Service) Advance(ctx context.Context) error {
	ctx = viewer.System(ctx)
	anyUnfinished, experimentsErr := s.db.Read.ABTest.Query().Where(Unfinished()).Exist(ctx)
	anyHeld, heldErr := s.db.Read.Submission.Query().Where(entsub.Or(protected(), standingVariant())).Exist(ctx)
	if err := errors.Join(experimentsErr, heldErr); err != nil {
		return fmt.Errorf("look for unfinished experiments: %w", err)
	}
	if !anyUnfinished && !anyHeld {
		return nil
	}
	if err := s.db.Write(ctx, s.advanceAll); err != nil {
		return fmt.Errorf("advance the experiments: %w", err)
	}
	return nil
}

func (s *Service) advanceAll(ctx context.Context, tx *store.Tx) error {
	// They start in order of age, so those that have a place come first.
	states, err := load(ctx, tx, Unfinished())
	if err != nil {
		return err
	}
	if err := release(ctx, tx); err != nil {
		return err
	}
	places := s.config.AtOnce
	for _, st := range states {
		if isLive(st.ABTest) && st.Status == entabtest.StatusQUEUED && places <= 0 {
			continue
		}
		if err := s.advance(ctx, st); err != nil {
			return fmt.Errorf("advance the experiment %s: %w", st.ID, err)
		}
		if isLive(st.ABTest) && st.FinishedAt == nil {
			places--
		}
	}
	return s.cancelNeedlessDeploys(ctx, tx)
}

func (s *Service) advance(ctx context.Context, st *state) error {
	now := time.Now().Truncate(time.Microsecond)
	switch overdue := st.DueAt != nil && now.After(*st.DueAt); {
	case st.Status == entabtest.StatusQUEUED:
		st.Status, st.DueAt = entabtest.StatusPREPARING, new(now.Add(prepareWithin))
	case st.Status == entabtest.StatusPREPARING && overdue:
		return st.end(ctx, entabtest.StatusFAILED, fmt.Sprintf("Its submissions were not ready within %s.", prepareWithin))
	case overdue:
		return st.giveUp(ctx, fmt.Sprintf("It reached its cap of %g days", st.MaxDays))
	case st.Status == entabtest.StatusRUNNING:
		return s.dropUnsafe(ctx, st)
	}

	waits, err := s.prepare(ctx, st)
	if f := lasting(err); f != nil {
		return st.end(ctx, entabtest.StatusFAILED, f.Message)
	}
	if err != nil {
		return err
	}
	switch len(waits) {
	case 0:
		st.Status, st.Detail, st.StartedAt = entabtest.StatusRUNNING, nil, &now
		st.DueAt = new(now.Add(time.Duration(st.MaxDays * float64(24*time.Hour))))
	case 1:
		st.Detail = &waits[0]
	default:
		st.Detail = new(fmt.Sprintf("%s %d of its %d submissions are not ready.", waits[0], len(waits), 1+len(Contending(st.ABTest))))
	}
	return st.save(ctx)
}

// lasting returns the fault in err, unless there is none or it may pass.
func lasting(err error) *fault.Error {
	if f := fault.As(err); f != nil && !f.Passing {
		return f
	}
	return nil
}

// prepare takes each submission one step toward being ready, and says what is still awaited. It drops a challenger that
// never will be, and returns a fault if the incumbent never will.
func (s *Service) prepare(ctx context.Context, st *state) (waits []string, err error) {
	wait, err := s.deploy(ctx, st, st.AID)
	if err != nil {
		return nil, err
	}
	if wait != "" {
		waits = append(waits, wait)
	}
	for _, arm := range Contending(st.ABTest) {
		wait, err := s.prepareArm(ctx, st, arm)
		if f := lasting(err); f != nil {
			st.close(arm, experimentarm.StatusFailed, f.Message)
			continue
		}
		if err != nil {
			return nil, err
		}
		if wait != "" {
			waits = append(waits, wait)
		}
	}
	return waits, nil
}

func (s *Service) prepareArm(ctx context.Context, st *state, arm *ent.ExperimentArm) (wait string, err error) {
	sub, err := st.tx.Submission.Get(ctx, arm.SubmissionID)
	if err != nil {
		return "", err
	}
	// This comes first, since the gate retires a variant that fails it.
	if why := s.unsafe(st, sub); why != "" {
		st.close(arm, experimentarm.StatusUnsafe, why)
		return "", nil
	}
	wait, err = s.deploy(ctx, st, sub.ID)
	if err != nil || wait != "" {
		return wait, err
	}
	return s.awaitSafety(ctx, st, sub)
}
