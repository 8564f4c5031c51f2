package experiment

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/arena/evidence"
	"github.com/tiltyard/tiltyard/internal/rating"
)

// Seating is what is known of a battle before its draw.
type Seating struct {
	// DeveloperID and Voter name who will vote.
	DeveloperID, Voter string
	// AnchorID, unless empty, must have a seat.
	AnchorID string
}

// Reserves reports whether a battle falls to the experiments, as Config.Share of them do.
func (s *Service) Reserves() bool { return rand.Float64() < s.config.Share }

// Pair draws a running experiment evenly, and one of its challengers by its promise. It returns that and the incumbent,
// with an anchor first, or false if no experiment can use the battle. The context must see every row.
func (s *Service) Pair(ctx context.Context, seating Seating) (pair [2]string, ok bool, err error) {
	rows, err := withArms(s.db.Read.ABTest.Query().Where(running(), live())).All(ctx)
	if err != nil {
		return pair, false, fmt.Errorf("read the running experiments: %w", err)
	}
	rand.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	for _, row := range rows {
		arms, err := s.drawable(ctx, row, seating)
		if err != nil {
			return pair, false, fmt.Errorf("draw for the experiment %s: %w", row.ID, err)
		}
		if len(arms) == 0 {
			continue
		}
		challengerID := DrawArm(arms).SubmissionID
		if challengerID == seating.AnchorID {
			return [2]string{challengerID, row.AID}, true, nil
		}
		return [2]string{row.AID, challengerID}, true, nil
	}
	return pair, false, nil
}

// DrawArm returns the arm that plays next. There must be at least one.
func DrawArm(arms []*ent.ExperimentArm) *ent.ExperimentArm {
	records := make([]rating.Record, len(arms))
	for i, arm := range arms {
		records[i] = recordOf(arm)
	}
	return arms[rating.DrawChallenger(records, nil)]
}

// drawable returns the arms that can meet the incumbent in this battle.
func (s *Service) drawable(ctx context.Context, row *ent.ABTest, seating Seating) ([]*ent.ExperimentArm, error) {
	arms := Contending(row)
	if seating.AnchorID != "" && seating.AnchorID != row.AID {
		arms = slices.DeleteFunc(arms, func(arm *ent.ExperimentArm) bool { return arm.SubmissionID != seating.AnchorID })
	}
	if len(arms) == 0 {
		return nil, nil
	}
	ready, err := s.ready(ctx, row.AID, arms)
	if err != nil || !ready[row.AID] {
		return nil, err
	}
	arms = slices.DeleteFunc(arms, func(arm *ent.ExperimentArm) bool { return !ready[arm.SubmissionID] })
	if len(arms) < 2 || row.BattlesPerVoter == 0 {
		return arms, nil
	}

	voterID, err := s.db.Read.Voter.Query().Where(voter.DeveloperID(seating.DeveloperID), voter.Name(seating.Voter)).OnlyID(ctx)
	if err != nil {
		return arms, ent.MaskNotFound(err)
	}
	given, err := evidence.Given(ctx, s.db.Read, voterID, armIDs(arms))
	return rating.UnderCap(arms, func(arm *ent.ExperimentArm) int { return given[arm.ID] }, row.BattlesPerVoter), err
}

// ready returns those of the submissions that may be put before a voter and are not resting.
func (s *Service) ready(ctx context.Context, incumbentID string, arms []*ent.ExperimentArm) (map[string]bool, error) {
	ids := []string{incumbentID}
	for _, arm := range arms {
		ids = append(ids, arm.SubmissionID)
	}
	subs, err := s.db.Read.Submission.Query().Where(entsub.IDIn(ids...), s.submissions.MayBattle()).
		Select(entsub.FieldFailuresInARow, entsub.FieldFailedAt).All(ctx)
	ready := map[string]bool{}
	for _, sub := range subs {
		ready[sub.ID] = !s.rest.Applies(sub.FailuresInARow, sub.FailedAt)
	}
	return ready, err
}
