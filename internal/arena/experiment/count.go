package experiment

import (
	"context"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/ent/experimentarm"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/arena/evidence"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
)

// Count adds votes to the running experiments, one at a time, so that each ends on the very vote that decides it.
// A vote's unrated reason is empty, or says that its voter is void.
func (s *Service) Count(ctx context.Context, tx *store.Tx, votes []*ent.Battle) error {
	return s.eachLive(ctx, tx, func(st *state) error {
		if err := st.countTimeouts(ctx, votes); err != nil {
			return err
		}
		return st.count(ctx, votes)
	})
}

// Judge gives the verdicts that recounts have kept back, once none is left.
func (s *Service) Judge(ctx context.Context, tx *store.Tx) error {
	return s.eachLive(ctx, tx, func(st *state) error {
		for _, arm := range Contending(st.ABTest) {
			if len(armsIn(st.ABTest, experimentarm.StatusWon)) == 0 {
				st.judge(arm)
			}
		}
		return nil
	})
}

// eachLive changes the running experiments that voters decide, and saves what has changed.
func (s *Service) eachLive(ctx context.Context, tx *store.Tx, change func(*state) error) error {
	states, err := load(ctx, tx, running(), live())
	if err != nil || len(states) == 0 {
		return err
	}
	recounting, err := tx.Recount.Query().Exist(ctx)
	if err != nil {
		return fmt.Errorf("look for recounts: %w", err)
	}
	for _, st := range states {
		st.recounting = recounting
		if err := s.changeLive(ctx, st, change); err != nil {
			return fmt.Errorf("count for the experiment %s: %w", st.ID, err)
		}
	}
	return nil
}

func (s *Service) changeLive(ctx context.Context, st *state, change func(*state) error) error {
	if err := s.screen(ctx, st); err != nil {
		return err
	}
	if err := change(st); err != nil || len(st.changed) == 0 && !st.isDue() {
		return err
	}
	return st.save(ctx)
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
		if st.isDue() {
			break
		}
		st.countVote(book, vote)
	}
	return book.Save(ctx)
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
	if !known {
		st.NumVoters++
	}
	st.changed[arm] = true
	if !counts {
		st.CappedBattles++
		return
	}
	st.setRecord(arm, recordOf(arm).With(score))
	if first {
		arm.NumVoters++
	}
	if len(vote.Costs) >= 2 {
		st.addCost(arm, vote.Costs[seat])
		st.addCost(nil, vote.Costs[1-seat])
	}
	st.judge(arm)
}

// countTimeouts counts as slow the replies that lost their seat for coming too late. They are counted at the vote, which
// keeps their battle blind, and under a cap of their own, since a voter can choose a message that takes long.
func (st *state) countTimeouts(ctx context.Context, votes []*ent.Battle) error {
	votes = slices.DeleteFunc(slices.Clone(votes), func(vote *ent.Battle) bool {
		return st.MaxLatencySeconds == nil || len(vote.Costs) <= 2 || vote.CreatedAt.Before(*st.StartedAt)
	})
	if len(votes) == 0 {
		return nil
	}
	subjectOf := func(arm *ent.ExperimentArm) string { return arm.ID + ":timeouts" }
	var subjects []string
	for _, arm := range st.Edges.Arms {
		subjects = append(subjects, subjectOf(arm))
	}
	book, err := evidence.Open(ctx, st.tx, subjects, votes)
	if err != nil {
		return err
	}
	for _, vote := range votes {
		for _, late := range vote.Costs[2:] {
			arm := st.contender(late.TimedOut)
			if arm == nil {
				continue
			}
			if counts, _ := book.Add(subjectOf(arm), vote, 0, st.BattlesPerVoter); counts {
				st.addCost(arm, record.Cost{Replies: 1, Seconds: late.Seconds, SlowReplies: 1})
				st.dropIfSlow(arm)
			}
		}
	}
	return book.Save(ctx)
}

func armIDs(arms []*ent.ExperimentArm) []string {
	ids := make([]string, len(arms))
	for i, arm := range arms {
		ids[i] = arm.ID
	}
	return ids
}

// Recount follows a voter who was voided or restored, in the experiments of those subjects that are arms. A contending
// arm is counted again. Any other keeps its counts, and notes how many of them are from void voters. It leaves verdicts to Judge.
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
	if st.FinishedAt == nil {
		st.NumVoters, err = evidence.Voters(ctx, st.tx, armIDs(st.Edges.Arms))
	}
	if err != nil {
		return err
	}
	return st.write(ctx)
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
