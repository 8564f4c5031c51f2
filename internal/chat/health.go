package chat

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/replyfailure"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
)

// failuresKept is how many recent failures a submission keeps for its owner.
const failuresKept = 20

// isFailure tells a model's failure from a bad request or a busy server, which say nothing of its health.
func isFailure(f *fault.Error) bool {
	return !slices.Contains([]fault.Code{
		fault.InvalidInput, fault.InvalidState, fault.LimitExceeded, fault.Overloaded, fault.RateLimited,
	}, f.Code)
}

// recordHealth writes nothing for a healthy submission that has answered, which is nearly every call.
func (s *Service) recordHealth(ctx context.Context, sub *ent.Submission, outcome error) {
	var err error
	if f := fault.As(outcome); f != nil && isFailure(f) {
		err = s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return recordFailure(ctx, tx, sub.ID, f) })
	} else if outcome == nil && sub.FailuresInARow > 0 {
		err = s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			return tx.Submission.Update().Where(submission.ID(sub.ID)).SetFailuresInARow(0).ClearFailingSince().Exec(ctx)
		})
	}
	if err != nil && ctx.Err() == nil {
		slog.ErrorContext(ctx, "recording a submission's health failed", "submission", sub.Slug, "error", err)
	}
}

func recordFailure(ctx context.Context, tx *store.Tx, id string, f *fault.Error) error {
	if err := tx.Submission.Update().Where(submission.ID(id), submission.FailingSinceIsNil()).SetFailingSince(time.Now()).Exec(ctx); err != nil {
		return err
	}
	if err := tx.Submission.Update().Where(submission.ID(id)).AddFailuresInARow(1).Exec(ctx); err != nil {
		return err
	}
	if err := tx.ReplyFailure.Create().SetSubmissionID(id).SetCode(f.Code).SetCause(f.Error()).Exec(ctx); err != nil {
		return err
	}
	old, err := tx.ReplyFailure.Query().Where(replyfailure.SubmissionID(id)).
		Order(ent.Desc(replyfailure.FieldID)).Offset(failuresKept).IDs(ctx)
	if err == nil && len(old) > 0 {
		_, err = tx.ReplyFailure.Delete().Where(replyfailure.IDIn(old...)).Exec(ctx)
	}
	return err
}
