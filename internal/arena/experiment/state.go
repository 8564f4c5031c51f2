package experiment

import (
	"context"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/ent/experimentarm"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
)

// A state is an experiment with its arms, within one transaction. Changes are made in memory, until save writes them.
type state struct {
	*ent.ABTest
	tx *store.Tx
	// changed holds the arms to write, and dropped is set if one of them has stopped contending.
	changed map[*ent.ExperimentArm]bool
	dropped bool
	// recounting keeps any verdict back, since the counts may still hold votes of one who is void.
	recounting bool
	// ungated holds the ids of the submissions, the incumbent among them, that have not passed the server's safety gate.
	ungated []string
}

func withArms(query *ent.ABTestQuery) *ent.ABTestQuery {
	return query.WithArms(func(arms *ent.ExperimentArmQuery) { arms.Order(experimentarm.ByID()) })
}

// load returns experiments in order of age.
func load(ctx context.Context, tx *store.Tx, where ...predicate.ABTest) ([]*state, error) {
	rows, err := withArms(tx.ABTest.Query().Where(where...)).Order(entabtest.ByID()).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read experiments: %w", err)
	}
	states := make([]*state, len(rows))
	for i, row := range rows {
		states[i] = &state{ABTest: row, tx: tx, changed: map[*ent.ExperimentArm]bool{}}
	}
	for _, st := range states {
		if err := st.addMissingArm(ctx); err != nil {
			return nil, fmt.Errorf("give the A/B test %s its arm: %w", st.ID, err)
		}
	}
	return states, nil
}

// loadOne returns nil if none matches.
func loadOne(ctx context.Context, tx *store.Tx, where ...predicate.ABTest) (*state, error) {
	states, err := load(ctx, tx, where...)
	if len(states) == 0 {
		return nil, err
	}
	return states[0], nil
}

func ruleOf(row *ent.ABTest) rating.Experiment {
	return rating.Experiment{Challengers: row.NumChallengers, FalseWinnerChance: row.FalseWinnerChance}
}

func recordOf(arm *ent.ExperimentArm) rating.Record {
	return rating.Record{Wins: arm.Wins, Losses: arm.Losses, Ties: arm.Ties}
}

func battles(row *ent.ABTest) int { return row.AWins + row.BWins + row.Ties }

func armsIn(row *ent.ABTest, statuses ...experimentarm.Status) []*ent.ExperimentArm {
	return slices.DeleteFunc(slices.Clone(row.Edges.Arms), func(arm *ent.ExperimentArm) bool { return !slices.Contains(statuses, arm.Status) })
}

// Contending returns the arms that may still win, of an experiment that was loaded with them.
func Contending(row *ent.ABTest) []*ent.ExperimentArm {
	return armsIn(row, experimentarm.StatusContending)
}

// contender returns the contending arm of a submission, or nil.
func (st *state) contender(submissionID string) *ent.ExperimentArm {
	for _, arm := range st.Edges.Arms {
		if arm.SubmissionID == submissionID && arm.Status == experimentarm.StatusContending {
			return arm
		}
	}
	return nil
}

// meeting returns the contending arm that met the incumbent in these seats, and which of them it had. The arm is nil if none did.
func (st *state) meeting(aID, bID string) (arm *ent.ExperimentArm, seat int) {
	switch st.AID {
	case aID:
		return st.contender(bID), 1
	case bID:
		return st.contender(aID), 0
	}
	return nil, 0
}

// scoreIn returns what the one in a seat earned.
func scoreIn(seat int, outcome record.Outcome) float64 {
	if seat == 0 {
		return outcome.Score()
	}
	return 1 - outcome.Score()
}

// setRecord keeps the experiment's counts the sums of its arms'.
func (st *state) setRecord(arm *ent.ExperimentArm, r rating.Record) {
	st.AWins += r.Losses - arm.Losses
	st.BWins += r.Wins - arm.Wins
	st.Ties += r.Ties - arm.Ties
	arm.Wins, arm.Losses, arm.Ties = r.Wins, r.Losses, r.Ties
	st.changed[arm] = true
}

// addCost counts one reply of an arm, or with a nil arm of the incumbent.
func (st *state) addCost(arm *ent.ExperimentArm, reply record.Cost) {
	if st.MaxLatencySeconds != nil && reply.Seconds > *st.MaxLatencySeconds {
		reply.SlowReplies = 1
	}
	if arm == nil {
		st.IncumbentCost = st.IncumbentCost.Plus(reply)
		return
	}
	arm.Cost = arm.Cost.Plus(reply)
	st.changed[arm] = true
}

// close ends an arm's contending. The detail may be empty.
func (st *state) close(arm *ent.ExperimentArm, status experimentarm.Status, detail string) {
	arm.Status = status
	if detail != "" {
		arm.Detail = &detail
	}
	st.changed[arm], st.dropped = true, true
}

// save writes the counts and the arms, and ends the experiment if they call for that.
func (st *state) save(ctx context.Context) error {
	if st.FinishedAt == nil && !st.recounting && st.isDue() {
		return st.conclude(ctx)
	}
	return st.write(ctx)
}

func (st *state) write(ctx context.Context) error {
	for arm := range st.changed {
		err := st.tx.ExperimentArm.Update().Where(experimentarm.ID(arm.ID)).SetStatus(arm.Status).SetNillableDetail(arm.Detail).
			SetWins(arm.Wins).SetLosses(arm.Losses).SetTies(arm.Ties).SetNumVoters(arm.NumVoters).SetVoidedBattles(arm.VoidedBattles).
			SetCost(arm.Cost).Exec(ctx)
		if err != nil {
			return err
		}
	}
	clear(st.changed)
	update := st.tx.ABTest.Update().Where(entabtest.ID(st.ID)).SetStatus(st.Status).SetNillableVerdict(st.Verdict).SetNillableDetail(st.Detail).
		SetBroughtBack(st.BroughtBack).SetNillableStartedAt(st.StartedAt).SetNillableDueAt(st.DueAt).SetNillableFinishedAt(st.FinishedAt).
		SetAWins(st.AWins).SetBWins(st.BWins).SetTies(st.Ties).
		SetNumVoters(st.NumVoters).SetCappedBattles(st.CappedBattles).SetVoidedBattles(st.VoidedBattles).SetIncumbentCost(st.IncumbentCost).
		SetWinnerID(st.WinnerID).SetPromoted(st.Promoted).SetWarnings(st.Warnings).SetSegmentWarnings(st.SegmentWarnings)
	if st.Detail == nil {
		update.ClearDetail()
	}
	if err := update.Exec(ctx); err != nil {
		return err
	}
	Notify(st.tx, st.ID)
	if !st.dropped {
		return nil
	}
	st.dropped = false
	return release(ctx, st.tx)
}
