package experiment

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/ent/experimentarm"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/store"
)

// OfComparison returns, with its arms, the experiment that a comparison was made for. It is nil for any other comparison.
func OfComparison(ctx context.Context, client *ent.Client, comparisonID string) (*ent.ABTest, error) {
	row, err := withArms(client.ABTest.Query().Where(entabtest.ComparisonID(comparisonID))).Only(ctx)
	if ent.MaskNotFound(err) != nil {
		return nil, fmt.Errorf("read the experiment of a comparison: %w", err)
	}
	return row, nil
}

// changeJudged does nothing unless the comparison has an experiment that has not ended.
func changeJudged(ctx context.Context, tx *store.Tx, comparisonID string, change func(*state) error) error {
	st, err := loadOne(ctx, tx, entabtest.ComparisonID(comparisonID), Unfinished())
	if st == nil {
		return err
	}
	if err := change(st); err != nil {
		return fmt.Errorf("change the experiment %s: %w", st.ID, err)
	}
	return nil
}

// CountReplies adds what replies of one submission cost to the comparison's experiment, if it has one.
func CountReplies(ctx context.Context, tx *store.Tx, comparisonID, submissionID string, costs []record.Cost) error {
	return changeJudged(ctx, tx, comparisonID, func(st *state) error {
		arm := st.contender(submissionID)
		if arm == nil && submissionID != st.AID {
			return nil
		}
		for _, cost := range costs {
			st.addCost(arm, cost)
		}
		return st.write(ctx)
	})
}

// CountMatch adds a match, in the transaction that has stored its outcome, to its comparison's experiment, if it has one.
func (s *Service) CountMatch(ctx context.Context, tx *store.Tx, m *ent.ComparisonMatch, outcome record.Outcome) error {
	return changeJudged(ctx, tx, m.ComparisonID, func(st *state) error {
		if err := s.screen(ctx, st); err != nil {
			return err
		}
		if arm, seat := st.meeting(m.AID, m.BID); arm != nil {
			st.setRecord(arm, recordOf(arm).With(scoreIn(seat, outcome)))
			st.judge(arm)
		}
		return st.save(ctx)
	})
}

// DropFailed takes a challenger that does not answer out of the comparison's experiment.
func (s *Service) DropFailed(ctx context.Context, tx *store.Tx, comparisonID, submissionID, why string) error {
	return changeJudged(ctx, tx, comparisonID, func(st *state) error {
		if err := s.screen(ctx, st); err != nil {
			return err
		}
		if arm := st.contender(submissionID); arm != nil {
			st.close(arm, experimentarm.StatusFailed, why)
		}
		return st.save(ctx)
	})
}

// RunOut finishes the comparison's experiment, whose remaining challengers have answered all of so many conversations.
func RunOut(ctx context.Context, tx *store.Tx, comparisonID string, conversations int) error {
	return changeJudged(ctx, tx, comparisonID, func(st *state) error {
		return st.giveUp(ctx, "It ran out of its "+plural(conversations, "conversation"))
	})
}

// Abort ends the comparison's experiment as FAILED or CANCELED.
func Abort(ctx context.Context, tx *store.Tx, comparisonID string, status entabtest.Status, why string) error {
	return changeJudged(ctx, tx, comparisonID, func(st *state) error { return st.end(ctx, status, why) })
}
