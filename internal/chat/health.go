package chat

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/replyfailure"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// failuresKept is how many recent failures a submission keeps for its owner.
const failuresKept = 20

// isFailure tells a model's failure from a bad request, a busy server or trouble with storage, which say nothing of its health.
func isFailure(f *fault.Error) bool {
	return !slices.Contains([]fault.Code{
		fault.InvalidInput, fault.InvalidState, fault.LimitExceeded, fault.Overloaded, fault.RateLimited, fault.StorageFailed, fault.DiskFull,
	}, f.Code)
}

// TrimFailures deletes the failures that are no longer hidden and no longer among a submission's newest.
func (s *Service) TrimFailures(ctx context.Context) error {
	var counts []struct {
		SubmissionID string `json:"submission_id"`
		Count        int    `json:"count"`
	}
	err := s.db.Read.ReplyFailure.Query().Where(shown()).GroupBy(replyfailure.FieldSubmissionID).Aggregate(ent.Count()).Scan(viewer.System(ctx), &counts)
	for _, c := range counts {
		if err == nil && c.Count > failuresKept {
			err = s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return trimFailures(ctx, tx, c.SubmissionID, shown()) })
		}
	}
	return err
}

func shown() predicate.ReplyFailure {
	return replyfailure.Or(replyfailure.HiddenUntilIsNil(), replyfailure.HiddenUntilLT(time.Now()))
}

// recordHealth writes nothing for a healthy submission that has answered, which is nearly every call.
func (s *Service) recordHealth(ctx context.Context, sub *ent.Submission, outcome error, hideUntil *time.Time) {
	var err error
	if f := fault.As(outcome); f != nil && isFailure(f) {
		err = s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			return recordFailure(ctx, tx, sub.ID, f, hideUntil)
		})
	} else if outcome == nil && sub.FailuresInARow > 0 {
		err = s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			return tx.Submission.Update().Where(submission.ID(sub.ID)).SetFailuresInARow(0).ClearFailingSince().Exec(ctx)
		})
	}
	if err != nil && ctx.Err() == nil {
		slog.ErrorContext(ctx, "recording a submission's health failed", "submission", sub.Slug, "error", err)
	}
}

func recordFailure(ctx context.Context, tx *store.Tx, id string, f *fault.Error, hideUntil *time.Time) error {
	if err := tx.Submission.Update().Where(submission.ID(id), submission.FailingSinceIsNil()).SetFailingSince(time.Now()).Exec(ctx); err != nil {
		return err
	}
	if err := tx.Submission.Update().Where(submission.ID(id)).AddFailuresInARow(1).SetFailedAt(time.Now()).Exec(ctx); err != nil {
		return err
	}
	if err := tx.ReplyFailure.Create().SetSubmissionID(id).SetCode(f.Code).SetCause(f.Error()).SetNillableHiddenUntil(hideUntil).Exec(ctx); err != nil {
		return err
	}
	// A hidden failure must not push out one that the owner can see.
	if hideUntil != nil {
		return trimFailures(ctx, tx, id, replyfailure.Not(shown()))
	}
	return trimFailures(ctx, tx, id, shown())
}

func trimFailures(ctx context.Context, tx *store.Tx, id string, among predicate.ReplyFailure) error {
	old, err := tx.ReplyFailure.Query().Where(replyfailure.SubmissionID(id), among).
		Order(ent.Desc(replyfailure.FieldID)).Offset(failuresKept).IDs(ctx)
	if err == nil && len(old) > 0 {
		_, err = tx.ReplyFailure.Delete().Where(replyfailure.IDIn(old...)).Exec(ctx)
	}
	return err
}
