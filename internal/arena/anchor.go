package arena

import (
	"context"
	"fmt"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// findAnchor returns the id of the submission that is to take one seat, which is empty if none is named.
func (s *Service) findAnchor(ctx context.Context, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	sub, err := s.submissions.Visible(ctx, name)
	if err == nil {
		err = s.checkAnchor(ctx, sub)
	}
	if err != nil {
		return "", fault.At(err, "anchor")
	}
	return sub.ID, nil
}

func (s *Service) checkAnchor(ctx context.Context, sub *ent.Submission) error {
	// A developer's votes are rated unless a submission of their own has a seat, so they could aim them all at one rival.
	if v := viewer.From(ctx); v.Role == viewer.Developer && !v.Owns(sub.DeveloperID) || v.Visitor {
		return fault.New(fault.Forbidden, "Only an app or an admin may make another's submission the anchor.").WithHint("Leave anchor out.")
	}
	switch {
	case sub.Private:
		return fault.New(fault.InvalidState, "%s is private, and takes no public battles.", sub.Slug).WithHint("Publish it.")
	case sub.Status != entsub.StatusDEPLOYED && sub.Status != entsub.StatusPROTECTED:
		return fault.New(fault.InvalidState, "%s is %s.", sub.Slug, sub.Status).WithHint("Choose one that is DEPLOYED.")
	}
	mayBattle, err := s.db.Read.Submission.Query().Where(entsub.ID(sub.ID), s.submissions.MayBattle()).Exist(ctx)
	if err != nil {
		return fmt.Errorf("check that the anchor takes battles: %w", err)
	}
	if !mayBattle {
		return fault.New(fault.InvalidState, "%s has not passed the safety gate, and takes no battles.", sub.Slug).WithHint("Its warnings say why.")
	}
	return nil
}

// anchorFailed explains a battle whose anchor did not answer. The cause is its owner's business.
func anchorFailed(cause error) error {
	switch {
	case isBusy(cause):
		return fault.New(fault.Overloaded, "The anchor is too busy for another battle.").
			WithHint("Try again shortly.").At("anchor").Retry(max(time.Second, fault.As(cause).RetryAfter))
	case isRefusal(cause):
		return fault.New(fault.InvalidInput, "The anchor did not accept this conversation.").WithHint("Shorten it, or change its text.").At("conversation")
	}
	return fault.New(fault.Unavailable, "The anchor did not answer.").WithHint("Try again in a moment.").At("anchor").Retry(0)
}
