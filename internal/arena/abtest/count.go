package abtest

import (
	"context"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/internal/arena/evidence"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
)

// Count adds rated and void votes to the running tests, one at a time, so that a test ends on the very vote that decides it.
func Count(ctx context.Context, tx *store.Tx, votes []*ent.Battle) error {
	tests, err := tx.ABTest.Query().Where(running()).All(ctx)
	if err != nil {
		return fmt.Errorf("read the running A/B tests: %w", err)
	}
	for _, t := range tests {
		if err := count(ctx, tx, t, votes); err != nil {
			return fmt.Errorf("count votes for the A/B test %s: %w", t.ID, err)
		}
	}
	return nil
}

func count(ctx context.Context, tx *store.Tx, t *ent.ABTest, votes []*ent.Battle) error {
	votes = slices.DeleteFunc(slices.Clone(votes), func(vote *ent.Battle) bool {
		samePair := vote.AID == t.AID && vote.BID == t.BID || vote.AID == t.BID && vote.BID == t.AID
		return !samePair || vote.CreatedAt.Before(*t.StartedAt)
	})
	if len(votes) == 0 {
		return nil
	}
	book, err := evidence.Open(ctx, tx, []string{t.ID}, votes)
	if err != nil {
		return err
	}
	for _, vote := range votes {
		score := scoreOfA(t, vote)
		counts, first := book.Add(t.ID, vote, score, t.BattlesPerVoter)
		if first {
			t.NumVoters++
		}
		if counts {
			addScore(t, score)
		} else if vote.UnratedReason == "" {
			t.CappedBattles++
		}
		if isDue(t) {
			break
		}
	}
	if err := book.Save(ctx); err != nil {
		return err
	}
	return saveCounts(ctx, tx, t)
}

// scoreOfA returns what the test's first submission earned, in whichever seat it sat.
func scoreOfA(t *ent.ABTest, vote *ent.Battle) float64 {
	if vote.AID == t.AID {
		return vote.Outcome.Score()
	}
	return 1 - vote.Outcome.Score()
}

func addScore(t *ent.ABTest, score float64) {
	r := rating.Record{Wins: t.AWins, Losses: t.BWins, Ties: t.Ties}.With(score)
	t.AWins, t.BWins, t.Ties = r.Wins, r.Losses, r.Ties
}

// saveCounts also ends the test if its counts call for that.
func saveCounts(ctx context.Context, tx *store.Tx, t *ent.ABTest) error {
	err := tx.ABTest.Update().Where(entabtest.ID(t.ID)).SetAWins(t.AWins).SetBWins(t.BWins).SetTies(t.Ties).
		SetNumVoters(t.NumVoters).SetCappedBattles(t.CappedBattles).Exec(ctx)
	if err != nil {
		return err
	}
	return finishIfDue(ctx, tx, t)
}

// Recount follows a voter who was voided or restored, in those of the subjects that are tests. A running test
// is counted again. One that has ended keeps its counts, and notes how many of them are from void voters.
func Recount(ctx context.Context, tx *store.Tx, subjects []string, v *ent.Voter) error {
	tests, err := tx.ABTest.Query().Where(entabtest.IDIn(subjects...)).All(ctx)
	if err != nil {
		return fmt.Errorf("read A/B tests: %w", err)
	}
	for _, t := range tests {
		if err := recountTest(ctx, tx, t, v); err != nil {
			return fmt.Errorf("recount the A/B test %s: %w", t.ID, err)
		}
	}
	return nil
}

func recountTest(ctx context.Context, tx *store.Tx, t *ent.ABTest, v *ent.Voter) error {
	if t.FinishedAt != nil {
		voided, err := evidence.VoidedSince(ctx, tx, t.ID)
		if err != nil {
			return err
		}
		return tx.ABTest.Update().Where(entabtest.ID(t.ID)).SetVoidedBattles(voided).Exec(ctx)
	}
	scores, voters, err := evidence.Recount(ctx, tx, t.ID, v)
	if err != nil {
		return err
	}
	t.AWins, t.BWins, t.Ties, t.NumVoters = 0, 0, 0, voters
	for _, score := range scores {
		addScore(t, score)
	}
	return saveCounts(ctx, tx, t)
}

// Backfill finds the voters of the battles that tests counted under format 1. It runs once, before any vote is
// counted or recounted. Those battles are the test's first, since format 1 had no cap for each voter.
func Backfill(ctx context.Context, tx *store.Tx) error {
	tests, err := tx.ABTest.Query().Where(entabtest.StartedAtNotNil()).All(ctx)
	if err != nil {
		return fmt.Errorf("read A/B tests: %w", err)
	}
	for _, t := range tests {
		if err := backfillTest(ctx, tx, t); err != nil {
			return fmt.Errorf("find the voters of the A/B test %s: %w", t.ID, err)
		}
	}
	return nil
}

func backfillTest(ctx context.Context, tx *store.Tx, t *ent.ABTest) error {
	if battles(t) == 0 {
		return nil
	}
	votes, err := tx.Battle.Query().Where(
		battle.AIDIn(t.AID, t.BID), battle.BIDIn(t.AID, t.BID), battle.CreatedAtGTE(*t.StartedAt),
		battle.StatusEQ(battle.StatusVOTED), battle.UnratedReason(""),
	).Order(battle.ByClosedAt(), battle.ByID()).Limit(battles(t)).All(ctx)
	if err != nil {
		return err
	}
	book, err := evidence.Open(ctx, tx, []string{t.ID}, nil)
	if err != nil {
		return err
	}
	voters := 0
	for _, vote := range votes {
		_, first := book.Add(t.ID, vote, scoreOfA(t, vote), 0)
		if first {
			voters++
		}
	}
	if err := book.Save(ctx); err != nil {
		return err
	}
	return tx.ABTest.Update().Where(entabtest.ID(t.ID)).SetNumVoters(voters).Exec(ctx)
}
