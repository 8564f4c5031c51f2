package submission

import (
	"context"
	"fmt"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/statuschange"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// StatusUpdate is a status that a submission took.
type StatusUpdate struct {
	Status entsub.Status
	At     time.Time
	// Submission is as it stands now, which may be a later status.
	Submission *ent.Submission
}

func statusTopic(id string) string { return "status:" + id }

// WatchStatus streams a submission's present status, and then each that it takes.
func (s *Service) WatchStatus(ctx context.Context, slug string) (<-chan *StatusUpdate, error) {
	sub, err := s.Visible(ctx, slug)
	if err != nil {
		return nil, err
	}
	seen := -1
	return store.Watch(ctx, s.db, statusTopic(sub.ID), func(ctx context.Context) ([]*StatusUpdate, error) {
		// The status is public, though its reasons are not.
		changes, err := s.db.Read.StatusChange.Query().Where(statuschange.SubmissionID(sub.ID)).
			Order(statuschange.ByID()).All(viewer.System(ctx))
		if err != nil {
			return nil, fmt.Errorf("read the changes of status: %w", err)
		}
		now, err := s.db.Read.Submission.Get(ctx, sub.ID)
		if err != nil {
			return nil, fmt.Errorf("read the watched submission: %w", err)
		}
		if seen < 0 {
			seen = max(0, len(changes)-1)
		}
		var updates []*StatusUpdate
		for _, change := range changes[seen:] {
			updates = append(updates, &StatusUpdate{Status: entsub.Status(change.To), At: change.CreatedAt, Submission: now})
		}
		seen = len(changes)
		return updates, nil
	}), nil
}
