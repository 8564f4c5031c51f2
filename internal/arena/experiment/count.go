package experiment

import (
	"context"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/ent/experimentarm"
	"github.com/tiltyard/tiltyard/internal/arena/evidence"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
)

// Count adds votes to the running experiments, one at a time, so that each ends on the very vote that decides it.
// A vote's unrated reason is empty, or says that its voter is void.
func Count(ctx context.Context, tx *store.Tx, votes []*ent.Battle) error {
	states, err := load(ctx, tx, running(), live())
	if err != nil {
		return err
	}
	for _, st := range states {
		if err := st.count(ctx, votes); err != nil {
			return fmt.Errorf("count votes for the experiment %s: %w", st.ID, err)
		}
	}
	return nil
}

func (st *state) count(ctx context.Context, votes []*ent.Battle) error {
	votes = slices.DeleteFunc(slices.Clone(votes), func(vote *ent.Battle) bool {
		arm, _ := st.meeting(vote.AID, vote.BID)
		return arm == nil || vote.CreatedAt.Before(*st.StartedAt)
	})
	if len(votes) == 0 {
		return nil
	}
	book, err := evidence.Open(ctx, st.tx, armIDs(st.Edges.Arms), votes)
	if err != nil {
		return err
	}
	for _, vote := range votes {
		st.countVote(book, vote)
		if st.isDue() {
			break
		}
	}
	if err := book.Save(ctx); err != nil {
		return err
	}
	return st.save(ctx)
}

func (st *state) countVote(book *evidence.Book, vote *ent.Battle) {
	arm, seat := st.meeting(vote.AID, vote.BID)
	if arm == nil {
		return
	}
	score, known := scoreIn(seat, vote.Outcome), book.Knows(vote)
	counts, first := book.Add(arm.ID, vote, score, st.BattlesPerVoter)
	if vote.UnratedReason != "" {
		return
	}
	if counts {
		st.setRecord(arm, recordOf(arm).With(score))
	} else {
		st.CappedBattles++
	}
	if first {
		arm.NumVoters++
	}
	if !known {
		st.NumVoters++
	}
	if len(vote.Costs) == 2 {
		st.addCost(arm, vote.Costs[seat])
		st.addCost(nil, vote.Costs[1-seat])
	}
	st.judge(arm)
}

func armIDs(arms []*ent.ExperimentArm) []string {
	ids := make([]string, len(arms))
	for i, arm := range arms {
		ids[i] = arm.ID
	}
	return ids
}

// Recount follows a voter who was voided or restored, in the experiments of those subjects that are arms. A contending
// arm is counted again. Any other keeps its counts, and notes how many of them are from void voters.
func Recount(ctx context.Context, tx *store.Tx, subjects []string, v *ent.Voter) error {
	states, err := load(ctx, tx, entabtest.HasArmsWith(experimentarm.IDIn(subjects...)))
	if err != nil {
		return err
	}
	for _, st := range states {
		if err := st.recount(ctx, v); err != nil {
			return fmt.Errorf("recount the experiment %s: %w", st.ID, err)
		}
	}
	return nil
}

// recount takes all the voter's arms at once, and judges them only then, so that no verdict rests on a part of the recount.
func (st *state) recount(ctx context.Context, v *ent.Voter) error {
	given, err := evidence.Given(ctx, st.tx.Client, v.ID, armIDs(st.Edges.Arms))
	if err != nil {
		return err
	}
	st.VoidedBattles = 0
	for _, arm := range st.Edges.Arms {
		if given[arm.ID] > 0 {
			if err := st.recountArm(ctx, arm, v); err != nil {
				return err
			}
		}
		st.VoidedBattles += arm.VoidedBattles
	}
	if st.FinishedAt != nil {
		return st.write(ctx)
	}
	st.NumVoters, err = evidence.Voters(ctx, st.tx, armIDs(st.Edges.Arms))
	if err != nil {
		return err
	}
	for _, arm := range Contending(st.ABTest) {
		if len(armsIn(st.ABTest, experimentarm.StatusWon)) == 0 {
			st.judge(arm)
		}
	}
	return st.save(ctx)
}

func (st *state) recountArm(ctx context.Context, arm *ent.ExperimentArm, v *ent.Voter) (err error) {
	st.changed[arm] = true
	if arm.Status != experimentarm.StatusContending {
		arm.VoidedBattles, err = evidence.VoidedSince(ctx, st.tx, arm.ID)
		return err
	}
	scores, voters, err := evidence.Recount(ctx, st.tx, arm.ID, v)
	if err != nil {
		return err
	}
	var r rating.Record
	for _, score := range scores {
		r = r.With(score)
	}
	st.setRecord(arm, r)
	arm.NumVoters = voters
	return nil
}
