package training

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/learnedreward"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// The range of a schedule's interval: from a second to a year.
const leastHours, mostHours = 0.0003, 366 * 24

// sameName matches the versions of a reward that its owner has.
func sameName(r *ent.LearnedReward) predicate.LearnedReward {
	return learnedreward.And(learnedreward.DeveloperID(r.DeveloperID), learnedreward.Name(r.Name))
}

func after(hours float64) time.Time { return time.Now().Add(time.Duration(hours * float64(time.Hour))) }

// Schedule has a version's request repeated every so many hours, in place of any other schedule of its name. Nil ends that.
func (s *Service) Schedule(ctx context.Context, name string, everyHours *float64) (*ent.LearnedReward, error) {
	if err := viewer.Require(ctx); err != nil {
		return nil, err
	}
	r, err := s.own(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case everyHours == nil:
	case !(*everyHours >= leastHours && *everyHours <= mostHours):
		return nil, fault.New(fault.OutOfRange, "everyHours is %v.", *everyHours).WithHint("Use %v to %d, or null to end the schedule.", leastHours, mostHours).At("everyHours")
	case r.Status == learnedreward.StatusDELETED:
		return nil, fault.New(fault.InvalidState, "The reward %s has been deleted.", r.Slug).At("reward")
	case r.Request.PairsFile != "":
		return nil, fault.New(fault.InvalidState, "%s was trained with a file, which is not kept.", r.Slug).
			WithHint("Schedule a version that was trained on the server's own pairs.").At("reward")
	}
	err = s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := endSchedule(ctx, tx, r); err != nil || everyHours == nil {
			return err
		}
		return tx.LearnedReward.UpdateOneID(r.ID).SetRetrainEveryHours(*everyHours).SetNextTrainingAt(after(*everyHours)).Exec(ctx)
	})
	if err != nil {
		return nil, fmt.Errorf("schedule %s: %w", r.Slug, err)
	}
	return s.get(ctx, r.ID)
}

func scheduled(r *ent.LearnedReward) predicate.LearnedReward {
	return learnedreward.And(sameName(r), learnedreward.NextTrainingAtNotNil())
}

func endSchedule(ctx context.Context, tx *store.Tx, r *ent.LearnedReward) error {
	return tx.LearnedReward.Update().Where(scheduled(r)).ClearRetrainEveryHours().ClearNextTrainingAt().Exec(ctx)
}

// inheritSchedule moves the name's schedule to a new version that can be repeated, and starts its interval anew.
func inheritSchedule(ctx context.Context, tx *store.Tx, r *ent.LearnedReward) error {
	earlier, err := tx.LearnedReward.Query().Where(scheduled(r)).First(ctx)
	if ent.IsNotFound(err) || r.Request.PairsFile != "" {
		return nil
	}
	if err != nil {
		return fmt.Errorf("find the schedule of %s: %w", r.Name, err)
	}
	hours := *earlier.RetrainEveryHours
	return errors.Join(endSchedule(ctx, tx, r), tx.LearnedReward.UpdateOneID(r.ID).SetRetrainEveryHours(hours).SetNextTrainingAt(after(hours)).Exec(ctx))
}

// Sweep starts the trainings that are due, and deletes the uploads that have been kept long enough.
func (s *Service) Sweep(ctx context.Context) error {
	ctx = viewer.System(ctx)
	return errors.Join(s.deleteOldFiles(ctx), s.deleteOldStates(ctx), s.retrainDue(ctx))
}

func (s *Service) retrainDue(ctx context.Context) error {
	due, err := s.Query().Where(learnedreward.NextTrainingAtLT(time.Now())).All(ctx)
	if err != nil {
		return fmt.Errorf("find the rewards that are due: %w", err)
	}
	for _, r := range due {
		retrainErr := s.retrain(ctx, r)
		if f := fault.As(retrainErr); f != nil {
			slog.WarnContext(ctx, "a scheduled training was passed over", "reward", r.Slug, "reason", f)
			continue
		}
		err = errors.Join(err, retrainErr)
	}
	return err
}

// retrain moves the schedule on first, so that whatever keeps the training from starting waits a whole interval too.
func (s *Service) retrain(ctx context.Context, r *ent.LearnedReward) error {
	ctx, err := s.asOwner(ctx, r)
	if err != nil {
		return err
	}
	claimed, err := store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (int, error) {
		return tx.LearnedReward.Update().Where(learnedreward.ID(r.ID), learnedreward.NextTrainingAtLT(time.Now())).SetNextTrainingAt(after(*r.RetrainEveryHours)).Save(ctx)
	})
	if err != nil {
		return fmt.Errorf("move the schedule of %s on: %w", r.Slug, err)
	}
	if claimed == 0 || r.Edges.Run.FinishedAt == nil {
		return nil
	}
	newer := r.Request
	if r.CollectedAt != nil && r.CollectedAt.After(newer.Since) {
		newer.Since = *r.CollectedAt
	}
	count, err := s.countStored(ctx, newer, 1)
	if err != nil || count == 0 {
		return err
	}
	if err := s.checkPairs(ctx, r.Request); err != nil {
		return err
	}
	return s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := s.start(ctx, tx, ownerOf(r), r.Name, r.Request)
		return err
	})
}
