package experiment

import (
	"context"
	"fmt"

	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/experimentarm"
	"github.com/tiltyard/tiltyard/internal/arena/evidence"
	"github.com/tiltyard/tiltyard/internal/store"
)

// addMissingArm makes an experiment of an A/B test of format 1, which has no arm and names no winner.
func (st *state) addMissingArm(ctx context.Context) error {
	if len(st.Edges.Arms) > 0 {
		return nil
	}
	status := experimentarm.StatusUndecided
	switch {
	case st.FinishedAt == nil:
		status = experimentarm.StatusContending
	case st.Verdict == nil:
	case *st.Verdict == entabtest.VerdictABetter:
		status, st.WinnerID = experimentarm.StatusBeaten, st.AID
	case *st.Verdict == entabtest.VerdictBBetter:
		status, st.WinnerID = experimentarm.StatusWon, st.BID
	}
	arm, err := st.tx.ExperimentArm.Create().SetExperimentID(st.ID).SetSubmissionID(st.BID).SetStatus(status).
		SetWins(st.BWins).SetLosses(st.AWins).SetTies(st.Ties).Save(ctx)
	if err != nil {
		return err
	}
	st.Edges.Arms = append(st.Edges.Arms, arm)
	return st.write(ctx)
}

// Backfill gives the A/B tests of format 1 their arms, and finds the voters of the battles that they counted. It runs
// once, before any vote is counted or recounted. Those battles are a test's first, since format 1 had no cap for each voter.
func Backfill(ctx context.Context, tx *store.Tx) error {
	states, err := load(ctx, tx, entabtest.DeveloperIDIsNil())
	if err != nil {
		return err
	}
	for _, st := range states {
		if err := st.findVoters(ctx); err != nil {
			return fmt.Errorf("find the voters of the A/B test %s: %w", st.ID, err)
		}
	}
	return nil
}

func (st *state) findVoters(ctx context.Context) error {
	if battles(st.ABTest) == 0 {
		return nil
	}
	votes, err := st.tx.Battle.Query().Where(
		battle.AIDIn(st.AID, st.BID), battle.BIDIn(st.AID, st.BID), battle.CreatedAtGTE(*st.StartedAt),
		battle.StatusEQ(battle.StatusVOTED), battle.UnratedReason(""),
	).Order(battle.ByClosedAt(), battle.ByID()).Limit(battles(st.ABTest)).All(ctx)
	if err != nil {
		return err
	}
	arm := st.Edges.Arms[0]
	book, err := evidence.Open(ctx, st.tx, []string{arm.ID}, nil)
	if err != nil {
		return err
	}
	for _, vote := range votes {
		score := vote.Outcome.Score()
		if vote.BID == arm.SubmissionID {
			score = 1 - score
		}
		_, first := book.Add(arm.ID, vote, score, 0)
		if first {
			arm.NumVoters++
		}
	}
	if err := book.Save(ctx); err != nil {
		return err
	}
	st.NumVoters, st.changed[arm] = arm.NumVoters, true
	return st.write(ctx)
}
