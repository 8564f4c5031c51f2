package experiment

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/experimentarm"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/submission"
)

// reachesUsers reports whether an app's users will meet the challengers, which then have to pass the server's gate.
func (st *state) reachesUsers() bool { return isLive(st.ABTest) || st.Promote != nil }

// unsafe says why a challenger's score rules it out. It is empty if it does not, or if the server's judge has given none.
func (s *Service) unsafe(st *state, sub *ent.Submission) string {
	switch {
	case s.submissions.BelowGate(sub) && (st.reachesUsers() || sub.ExperimentID != ""):
		return fmt.Sprintf("Its family-friendly score of %.3f has not passed the safety gate.", sub.FamilyFriendly.Score)
	case st.MinSafetyScore != nil && s.submissions.HasSafetyScore(sub) && sub.FamilyFriendly.Score < *st.MinSafetyScore:
		return fmt.Sprintf("Its family-friendly score is %.3f, and the experiment asks for %.3f.", sub.FamilyFriendly.Score, *st.MinSafetyScore)
	}
	return ""
}

// awaitSafety has a challenger measured if the experiment needs its score, and says so until it has one.
func (s *Service) awaitSafety(ctx context.Context, st *state, sub *ent.Submission) (wait string, err error) {
	gated := s.submissions.HasGate() && st.reachesUsers()
	if st.MinSafetyScore == nil && !gated {
		return "", nil
	}
	measured, err := s.submissions.EnsureSafetyScore(ctx, st.tx, sub, st.CreatedAt)
	if err != nil || measured {
		return "", err
	}
	return fmt.Sprintf("Waiting for the safety score of %s.", sub.Slug), nil
}

// screen holds the challengers of a running experiment to scores that have been taken since its start. Whatever
// may give it a winner calls this first.
func (s *Service) screen(ctx context.Context, st *state) error {
	if st.MinSafetyScore == nil && !s.submissions.HasGate() {
		return nil
	}
	subs, err := st.tx.Submission.Query().Where(entsub.IDIn(st.needs()...)).
		Select(entsub.FieldKind, entsub.FieldFamilyFriendly, entsub.FieldExperimentID).All(ctx)
	if err != nil {
		return fmt.Errorf("read the contestants' safety scores: %w", err)
	}
	for _, sub := range subs {
		if why := s.unsafe(st, sub); why != "" && sub.ID != st.AID {
			st.close(st.contender(sub.ID), experimentarm.StatusUnsafe, why)
		}
		status, err := s.submissions.GateStatus(ctx, sub)
		if err != nil {
			return err
		}
		if status != "" && status != submission.GatePassed {
			st.ungated = append(st.ungated, sub.ID)
		}
	}
	return nil
}

func (s *Service) dropUnsafe(ctx context.Context, st *state) error {
	if err := s.screen(ctx, st); err != nil || !st.dropped {
		return err
	}
	return st.save(ctx)
}
