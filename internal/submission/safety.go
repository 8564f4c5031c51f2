package submission

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/statuschange"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/store"
)

// BelowGate reports whether the submission has a family-friendly score that keeps it out of battles.
func (s *Service) BelowGate(sub *ent.Submission) bool {
	return sub.FamilyFriendlyScore != nil && *sub.FamilyFriendlyScore < s.config.SafetyGate
}

// SaveSafety stores a family-friendly score, and retires the submission if it is below the gate.
func (s *Service) SaveSafety(ctx context.Context, tx *store.Tx, id string, result record.FamilyFriendly) error {
	tx.Notify(ChangeTopic)
	err := tx.Submission.Update().Where(entsub.ID(id)).SetFamilyFriendly(&result).SetFamilyFriendlyScore(result.Score).Exec(ctx)
	if err != nil || result.Score >= s.config.SafetyGate {
		return err
	}
	detail := fmt.Sprintf("Its family-friendly score is %.3f, and this server asks for %.3f.", result.Score, s.config.SafetyGate)
	_, err = Retire(ctx, tx, id, Cause{Reason: statuschange.ReasonUnsafe, Detail: detail})
	return err
}
