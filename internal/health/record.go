package health

import (
	"context"
	"fmt"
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

// Record notes a caller's attempt at a submission, whose row was read before it. The owner sees a
// failure from hideUntil on, or at once if that is nil. A healthy submission that has answered, which
// is nearly every call, costs no query.
//
// A row's failed_at is set from any suspicion until the next reply.
func Record(ctx context.Context, db *store.DB, sub *ent.Submission, attempt Attempt, hideUntil *time.Time) error {
	effect, underSuspicion := attempt.effect(), sub.FailedAt != nil
	recovered := attempt.Err == nil && underSuspicion
	if !recovered && (effect == none || effect == suspected && underSuspicion) {
		return nil
	}
	err := db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if recovered {
			return Reset(update(tx, sub.ID)).Exec(ctx)
		}
		if effect >= reported {
			if err := report(ctx, tx, sub.ID, fault.As(attempt.Err), hideUntil); err != nil {
				return err
			}
		}
		if effect == counted {
			// One that is long past stays, so that the next check can tell whether any server has watched since.
			return count(ctx, tx, sub.ID, submission.Or(submission.FailedAtIsNil(), submission.FailedAtGT(time.Now().Add(-unwatchedAfter))))
		}
		// Moving failed_at would let a caller prolong a rest, and put off the check.
		return update(tx, sub.ID).Where(submission.FailedAtIsNil()).SetFailedAt(time.Now()).Exec(ctx)
	})
	if err != nil {
		return fmt.Errorf("record the health of %s: %w", sub.Slug, err)
	}
	return nil
}

func update(tx *store.Tx, id string) *ent.SubmissionUpdate {
	return tx.Submission.Update().Where(submission.ID(id))
}

// count adds a failure, and moves failed_at if the row meets the conditions.
func count(ctx context.Context, tx *store.Tx, id string, moveIf ...predicate.Submission) error {
	now := time.Now()
	if err := update(tx, id).Where(submission.FailingSinceIsNil()).SetFailingSince(now).Exec(ctx); err != nil {
		return err
	}
	if err := update(tx, id).Where(moveIf...).SetFailedAt(now).Exec(ctx); err != nil {
		return err
	}
	return update(tx, id).AddFailuresInARow(1).Exec(ctx)
}

func report(ctx context.Context, tx *store.Tx, id string, f *fault.Error, hideUntil *time.Time) error {
	err := tx.ReplyFailure.Create().SetSubmissionID(id).SetCode(f.Code).SetCause(f.Error()).SetNillableHiddenUntil(hideUntil).Exec(ctx)
	if err != nil {
		return err
	}
	// A hidden failure must not push out one that the owner can see.
	if hideUntil != nil {
		return trim(ctx, tx, id, replyfailure.Not(shown()))
	}
	return trim(ctx, tx, id, shown())
}

// TrimFailures deletes the failures that are no longer hidden and no longer among a submission's newest.
func TrimFailures(ctx context.Context, db *store.DB) error {
	var counts []struct {
		SubmissionID string `json:"submission_id"`
		Count        int    `json:"count"`
	}
	err := db.Read.ReplyFailure.Query().Where(shown()).GroupBy(replyfailure.FieldSubmissionID).Aggregate(ent.Count()).Scan(viewer.System(ctx), &counts)
	if err != nil {
		return fmt.Errorf("count failed replies: %w", err)
	}
	for _, c := range counts {
		if c.Count <= failuresKept {
			continue
		}
		err := db.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return trim(ctx, tx, c.SubmissionID, shown()) })
		if err != nil {
			return fmt.Errorf("delete old failed replies: %w", err)
		}
	}
	return nil
}

func shown() predicate.ReplyFailure {
	return replyfailure.Or(replyfailure.HiddenUntilIsNil(), replyfailure.HiddenUntilLT(time.Now()))
}

func trim(ctx context.Context, tx *store.Tx, id string, among predicate.ReplyFailure) error {
	old, err := tx.ReplyFailure.Query().Where(replyfailure.SubmissionID(id), among).
		Order(ent.Desc(replyfailure.FieldID)).Offset(failuresKept).IDs(ctx)
	if err != nil || len(old) == 0 {
		return err
	}
	_, err = tx.ReplyFailure.Delete().Where(replyfailure.IDIn(old...)).Exec(ctx)
	return err
}
