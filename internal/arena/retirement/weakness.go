package retirement

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/ent/weakness"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/arena/evidence"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
)

// knownAfter is how many battles make an opponent's rating good enough to judge another by.
const knownAfter = 30

// retiredPrefix and a submission's id name the evidence on which it was last retired.
const retiredPrefix = "retired_"

// Observe adds rated and void votes to the evidence that their submissions are under the bar. The ratings
// must date from before the votes.
func (s *Service) Observe(ctx context.Context, tx *store.Tx, ratings *board.Board, votes []*ent.Battle) error {
	var seats []seat
	for _, vote := range votes {
		seats = s.appendSeat(seats, ratings, vote, vote.AID, vote.BID, vote.Outcome.Score())
		seats = s.appendSeat(seats, ratings, vote, vote.BID, vote.AID, 1-vote.Outcome.Score())
	}
	if len(seats) == 0 {
		return nil
	}
	if err := observe(ctx, tx, seats, votes); err != nil {
		return fmt.Errorf("add votes to the evidence for retirement: %w", err)
	}
	return nil
}

// A seat is how one submission did in one battle.
type seat struct {
	vote         *ent.Battle
	submissionID string
	shortfall    float64
}

// appendSeat leaves out a battle that says nothing of the bar.
func (s *Service) appendSeat(seats []seat, ratings *board.Board, vote *ent.Battle, ownID, opponentID string, score float64) []seat {
	own, opponent := ratings.Row(ownID, false), ratings.Row(opponentID, false)
	if own == nil || opponent == nil || own.Group != opponent.Group || opponent.Record.Battles() < min(knownAfter, s.minBattles) {
		return seats
	}
	bar := ratings.Bar(own.Group)
	if bar == nil {
		return seats
	}
	return append(seats, seat{vote, ownID, rating.Shortfall(*bar, opponent.Rating.Value, score)})
}

func observe(ctx context.Context, tx *store.Tx, seats []seat, votes []*ent.Battle) error {
	ids := make([]string, len(seats))
	for i, seat := range seats {
		ids[i] = seat.submissionID
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	weaknesses, err := readWeaknesses(ctx, tx.Client, ids)
	if err != nil {
		return err
	}
	book, err := evidence.Open(ctx, tx, ids, votes)
	if err != nil {
		return err
	}

	for _, seat := range seats {
		w := weaknesses[seat.submissionID]
		if w.Seen >= rating.RestartEvery {
			w.Evidence, w.NumVoters, w.Seen = rating.Weakness{}, 0, 0
			if err := book.Restart(ctx, w.ID); err != nil {
				return err
			}
		}
		if seat.vote.UnratedReason == "" {
			w.Seen++
		}
		counts, first := book.Add(w.ID, seat.vote, seat.shortfall, rating.BattlesPerVoter)
		if counts {
			w.Evidence.Add(seat.shortfall)
		}
		if first {
			w.NumVoters++
		}
	}

	if err := book.Save(ctx); err != nil {
		return err
	}
	return tx.Weakness.MapCreateBulk(ids, func(create *ent.WeaknessCreate, i int) {
		w := weaknesses[ids[i]]
		create.SetID(w.ID).SetEvidence(w.Evidence).SetNumVoters(w.NumVoters).SetSeen(w.Seen)
	}).OnConflictColumns(weakness.FieldID).UpdateNewValues().Exec(ctx)
}

// readWeaknesses returns an entry for each submission, also for one with no evidence against it.
func readWeaknesses(ctx context.Context, client *ent.Client, ids []string) (map[string]*ent.Weakness, error) {
	rows, err := client.Weakness.Query().Where(weakness.IDIn(ids...)).All(ctx)
	if err != nil {
		return nil, err
	}
	byID := make(map[string]*ent.Weakness, len(ids))
	for _, submissionID := range ids {
		byID[submissionID] = &ent.Weakness{ID: submissionID}
	}
	for _, row := range rows {
		byID[row.ID] = row
	}
	return byID, nil
}

// closeEvidence keeps the evidence with the retirement, so that a submission which is deployed again starts afresh.
func closeEvidence(ctx context.Context, tx *store.Tx, submissionID string) error {
	if _, err := tx.Weakness.Delete().Where(weakness.ID(submissionID)).Exec(ctx); err != nil {
		return err
	}
	return evidence.Move(ctx, tx, submissionID, retiredPrefix+submissionID)
}

// Recount follows a voter who was voided or restored, in those of the subjects that are submissions or their
// retirements. Open evidence is counted again. A retirement stands, and notes how much of it is from void voters.
func Recount(ctx context.Context, tx *store.Tx, subjects []string, v *ent.Voter) error {
	open, err := tx.Weakness.Query().Where(weakness.IDIn(subjects...)).IDs(ctx)
	if err != nil {
		return fmt.Errorf("read the evidence for retirement: %w", err)
	}
	for _, submissionID := range open {
		if err := recountWeakness(ctx, tx, submissionID, v); err != nil {
			return fmt.Errorf("recount the evidence against %s: %w", submissionID, err)
		}
	}
	for _, subject := range subjects {
		submissionID, retired := strings.CutPrefix(subject, retiredPrefix)
		if !retired {
			continue
		}
		if err := noteVoided(ctx, tx, submissionID); err != nil {
			return fmt.Errorf("recount the retirement of %s: %w", submissionID, err)
		}
	}
	return nil
}

func recountWeakness(ctx context.Context, tx *store.Tx, submissionID string, v *ent.Voter) error {
	shortfalls, voters, err := evidence.Recount(ctx, tx, submissionID, v)
	if err != nil {
		return err
	}
	var w rating.Weakness
	for _, shortfall := range shortfalls {
		w.Add(shortfall)
	}
	return tx.Weakness.Update().Where(weakness.ID(submissionID)).SetEvidence(w).SetNumVoters(voters).Exec(ctx)
}

func noteVoided(ctx context.Context, tx *store.Tx, submissionID string) error {
	sub, err := tx.Submission.Get(ctx, submissionID)
	if err != nil {
		return err
	}
	sub.Retirement.VoidedBattles, err = evidence.VoidedSince(ctx, tx, retiredPrefix+submissionID)
	if err != nil {
		return err
	}
	return tx.Submission.Update().Where(entsub.ID(submissionID)).SetRetirement(sub.Retirement).Exec(ctx)
}
