package compare

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"

	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/ent/comparison"
	"github.com/tiltyard/tiltyard/ent/comparisonmatch"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/internal/arena/experiment"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// ExperimentInput asks for an experiment. Its Input, which names no submissions, is empty if voters are to decide.
type ExperimentInput struct {
	experiment.Design
	Input
}

// Judged reports whether a judge is to decide.
func (in ExperimentInput) Judged() bool { return !reflect.ValueOf(in.Input).IsZero() }

// CreateExperiment stores an experiment that a judge decides, with the comparison that holds its conversations, replies
// and matches, and starts that comparison's run.
func (s *Service) CreateExperiment(ctx context.Context, in ExperimentInput) (*experiment.Experiment, error) {
	design, designErr := s.config.Experiments.Check(ctx, in.Design, true)
	if designErr != nil {
		return nil, designErr
	}
	p, err := s.plan(ctx, in.Input, design.Named)
	if err != nil {
		return nil, err
	}
	// Most challengers answer only the first few, which must then stand for all.
	rand.Shuffle(len(p.prompts), func(i, j int) { p.prompts[i], p.prompts[j] = p.prompts[j], p.prompts[i] })
	for i, prompt := range p.prompts {
		prompt.Number = i
	}
	design.Warnings = append(design.Warnings, p.warnings...)
	if design.Rule().Verdict(rating.Record{Wins: len(p.prompts)}) != rating.ChallengerBetter {
		design.Warnings = append(design.Warnings,
			fmt.Sprintf("No challenger can win on %d conversations, even by winning them all. Give more conversations.", len(p.prompts)))
	}
	return s.config.Experiments.Start(ctx, design, func(ctx context.Context, tx *store.Tx, subs []*ent.Submission) (string, error) {
		return s.store(ctx, tx, p, subs)
	})
}

type comparisonField struct{}

// OfExperiment returns the comparison of an experiment that a judge decides, or nil.
func (s *Service) OfExperiment(ctx context.Context, e *ent.ABTest) (*ent.Comparison, error) {
	if e.ComparisonID == "" {
		return nil, nil
	}
	return store.Load(store.BatchOf[*ent.ABTest](ctx), comparisonField{}, e, func(loaded []*ent.ABTest) ([]*ent.Comparison, error) {
		ids := make([]string, len(loaded))
		for i, e := range loaded {
			ids[i] = e.ComparisonID
		}
		rows, err := s.Query().Where(comparison.IDIn(ids...)).WithRun().All(ctx)
		if err != nil {
			return nil, fmt.Errorf("read the comparisons of experiments: %w", err)
		}
		return store.InOrder(ids, rows, func(c *ent.Comparison) string { return c.ID }), nil
	})
}

// SweepExperiments ends the experiments whose runs have failed or were canceled, and plays on for an owner who has
// nothing left to judge.
func (s *Service) SweepExperiments(ctx context.Context) error {
	ids, err := s.db.Read.ABTest.Query().Where(experiment.Unfinished(), entabtest.ComparisonIDNotNil()).
		Select(entabtest.FieldComparisonID).Strings(viewer.System(ctx))
	if err != nil {
		return fmt.Errorf("find the experiments that have a judge: %w", err)
	}
	for _, id := range ids {
		err = errors.Join(err, s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return s.followRun(ctx, tx, id, 0) }))
	}
	return err
}

// followRun does nothing while the run of an experiment's comparison is under way. After a run that has ended to wait
// for the owner's votes, it starts the next if no matches, or exactly so many, are still waiting.
func (s *Service) followRun(ctx context.Context, tx *store.Tx, comparisonID string, waiting int) error {
	e, err := experiment.OfComparison(ctx, tx.Client, comparisonID)
	if e == nil || e.FinishedAt != nil {
		return err
	}
	last, err := tx.PipelineRun.Query().Where(pipelinerun.DeveloperID(e.DeveloperID), pipelinerun.KindEQ(pipelinerun.KindCOMPARE), pipelinerun.Argument(comparisonID)).
		Order(ent.Desc(pipelinerun.FieldID)).First(ctx)
	switch {
	case err != nil || !run.Finished(last):
		return err
	case last.Status == pipelinerun.StatusCANCELED:
		return experiment.Abort(ctx, tx, comparisonID, entabtest.StatusCANCELED, "Its run was canceled.")
	case last.Status == pipelinerun.StatusFAILED:
		return experiment.Abort(ctx, tx, comparisonID, entabtest.StatusFAILED, whyFailed(last))
	}
	open, err := openMatches(tx.Client, comparisonID).Count(ctx)
	if err != nil || open != 0 && open != waiting {
		return err
	}
	next, err := s.runs.Start(ctx, tx, run.Request{Kind: pipelinerun.KindCOMPARE, DeveloperID: e.DeveloperID, ParentID: last.ID, Argument: comparisonID})
	if err != nil {
		return err
	}
	return tx.Comparison.Update().Where(comparison.ID(comparisonID)).SetRunID(next.ID).Exec(ctx)
}

func whyFailed(r *ent.PipelineRun) string {
	for _, stage := range r.Stages {
		if stage.Error != nil {
			return "Its run failed. " + stage.Error.Message
		}
	}
	return "Its run failed."
}

func openMatches(client *ent.Client, comparisonID string) *ent.ComparisonMatchQuery {
	return client.ComparisonMatch.Query().Where(comparisonmatch.ComparisonID(comparisonID), comparisonmatch.OutcomeIsNil())
}
