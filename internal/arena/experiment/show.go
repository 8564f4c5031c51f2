package experiment

import (
	"context"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/internal/arena/lazy"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Experiment is an experiment as it is shown. Only votes change it, so it tells nothing of an open battle.
type Experiment struct {
	*ent.ABTest
	Arms []*Arm

	incumbent, winner lazy.Submission
}

// Arm is a challenger as it is shown.
type Arm struct {
	*ent.ExperimentArm

	submission lazy.Submission
}

// Query finds the experiments that the viewer may see, for Show.
func (s *Service) Query() *ent.ABTestQuery { return withArms(s.db.Read.ABTest.Query()) }

// Get returns an experiment that the viewer may see.
func (s *Service) Get(ctx context.Context, id string) (*Experiment, error) {
	row, err := s.Query().Where(entabtest.ID(id)).Only(ctx)
	if ent.IsNotFound(err) {
		return nil, fault.New(fault.NotFound, "There is no experiment %.80q.", id).At("experiment")
	}
	if err != nil {
		return nil, fmt.Errorf("read an experiment: %w", err)
	}
	return s.Show(row)[0], nil
}

// Show takes rows of Query.
func (s *Service) Show(rows ...*ent.ABTest) []*Experiment {
	subs, shown := lazy.New(s.db.Read), make([]*Experiment, len(rows))
	for i, row := range rows {
		shown[i] = &Experiment{ABTest: row, incumbent: subs.Add(row.AID), winner: subs.Add(row.WinnerID)}
		for _, arm := range row.Edges.Arms {
			shown[i].Arms = append(shown[i].Arms, &Arm{arm, subs.Add(arm.SubmissionID)})
		}
	}
	return shown
}

// Incumbent returns the submission that every challenger meets.
func (e *Experiment) Incumbent(ctx context.Context) (*ent.Submission, error) {
	return e.incumbent.Load(ctx)
}

// Winner returns nil unless there is one.
func (e *Experiment) Winner(ctx context.Context) (*ent.Submission, error) { return e.winner.Load(ctx) }

// NumBattles returns the battles that count.
func (e *Experiment) NumBattles() int { return battles(e.ABTest) }

// EvidenceToWin returns what a challenger's evidence has to reach.
func (e *Experiment) EvidenceToWin() float64 { return ruleOf(e.ABTest).WinAt() }

// Detail returns what it waits for, or why it ended.
func (e *Experiment) Detail() *string { return Detail(e.ABTest) }

// Warnings leaves out those that name tags, unless the viewer has made the experiment or is an admin.
func (e *Experiment) Warnings(ctx context.Context) []string {
	if !viewer.From(ctx).Owns(e.DeveloperID) {
		return e.ABTest.Warnings
	}
	return slices.Concat(e.SegmentWarnings, e.ABTest.Warnings)
}

// Submission returns the challenger.
func (a *Arm) Submission(ctx context.Context) (*ent.Submission, error) { return a.submission.Load(ctx) }

// WinRatio is nil before the first battle.
func (a *Arm) WinRatio() *rating.Share {
	r := recordOf(a.ExperimentArm)
	if r.Battles() == 0 {
		return nil
	}
	return new(rating.Wilson(r.WinRatio(), float64(r.Battles())))
}

// Evidence returns the e-value against the challenger and the incumbent being equal.
func (a *Arm) Evidence() float64 { return rating.ABEvidence(a.Wins, a.Losses) }
