package submission

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/statuschange"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
	"github.com/tiltyard/tiltyard/internal/webhook"
)

// remeasurePause keeps a measurement that fails from being paid for again at every sweep.
const remeasurePause = time.Hour

// gateState is what one process remembers between sweeps. Sweeps may overlap: since never changes, and
// logged is safe for concurrent use.
type gateState struct {
	// since is when the process started. Earlier runs may have had other settings, and cause no pause.
	since time.Time
	// logged holds the warnings about aliases that are in the log.
	logged sync.Map
}

// SaveSafety stores a family-friendly score, and retires the submission if it is below the gate.
func (s *Service) SaveSafety(ctx context.Context, tx *store.Tx, id string, score record.FamilyFriendly) error {
	tx.Notify(ChangeTopic)
	score.Gate = s.config.SafetyGate
	err := tx.Submission.Update().Where(entsub.ID(id)).SetFamilyFriendly(&score).SetFamilyFriendlyScore(score.Score).Exec(ctx)
	if err != nil {
		return fmt.Errorf("store the safety score: %w", err)
	}
	if status := s.statusOfScore(&score); s.HasGate() && status != GatePassed {
		if err := webhook.BelowGate(ctx, tx, id, string(status), score); err != nil {
			return err
		}
	}
	return s.retireIfUnsafe(ctx, tx, id, &score)
}

func (s *Service) retireIfUnsafe(ctx context.Context, tx *store.Tx, id string, score *record.FamilyFriendly) error {
	if s.statusOfScore(score) != GateFailed {
		return nil
	}
	detail := fmt.Sprintf("Its family-friendly score is %.3f, and this server asks for %.3f.", score.Score, s.config.SafetyGate)
	_, err := Retire(ctx, tx, id, Cause{Reason: statuschange.ReasonUnsafe, Detail: detail})
	return err
}

// GateOutcome says in a sentence what a new score of the submission means, and is empty without a gate.
func (s *Service) GateOutcome(ctx context.Context, sub *ent.Submission, score record.FamilyFriendly) (string, error) {
	if s.config.SafetyGate == 0 {
		return "", nil
	}
	measured := *sub
	measured.FamilyFriendly = &score
	warning, err := s.gateWarning(ctx, &measured)
	if err != nil || warning == "" {
		return "It has passed the safety gate.", err
	}
	return withAliases(ctx, sub, "Warning: "+warning)
}

// SweepSafety holds the deployed submissions to the gate. It measures those without a current score, retires
// those that failed while an alias or an experiment protected them, and logs the aliases whose targets have not passed.
func (s *Service) SweepSafety(ctx context.Context) error {
	if s.config.SafetyGate == 0 {
		return nil
	}
	ctx = viewer.System(ctx)
	subs, err := s.db.Read.Submission.Query().Where(live()).WithAliases().All(ctx)
	if err != nil {
		return fmt.Errorf("list the deployed submissions: %w", err)
	}
	var errs []error
	for _, sub := range subs {
		if err := s.holdToGate(ctx, sub); err != nil {
			errs = append(errs, fmt.Errorf("hold %s to the safety gate: %w", sub.Slug, err))
		}
	}
	return errors.Join(errs...)
}

func (s *Service) holdToGate(ctx context.Context, sub *ent.Submission) error {
	status, err := s.GateStatus(ctx, sub)
	if err != nil || status == GatePassed {
		return err
	}
	if err := s.logAliases(ctx, sub); err != nil {
		return err
	}

	// A score that was taken for another gate may rest on too few replies to decide by.
	if status == GateUnmeasured || sub.FamilyFriendly.Gate != s.config.SafetyGate {
		return s.remeasure(ctx, sub)
	}
	if status != GateFailed || sub.Status != entsub.StatusDEPLOYED || len(sub.Edges.Aliases) > 0 {
		return nil
	}
	measuring := entsub.HasRunsWith(pipelinerun.KindEQ(pipelinerun.KindSAFETY), run.Unfinished())
	return s.each(ctx, entsub.And(entsub.ID(sub.ID), entsub.Not(measuring)), func(ctx context.Context, tx *store.Tx, sub *ent.Submission) error {
		return s.retireIfUnsafe(ctx, tx, sub.ID, sub.FamilyFriendly)
	})
}

func (s *Service) remeasure(ctx context.Context, sub *ent.Submission) error {
	lately := pipelinerun.And(pipelinerun.FinishedAtGT(time.Now().Add(-remeasurePause)), pipelinerun.FinishedAtGT(s.gate.since))
	if score := sub.FamilyFriendly; score != nil && score.Method != "" && score.Method == s.config.SafetyMethods.Fallback {
		// A run that succeeded with the word list does not hold up one with the classifier.
		lately = pipelinerun.And(lately, pipelinerun.Or(pipelinerun.StatusNEQ(pipelinerun.StatusSUCCEEDED), pipelinerun.CreatedAtGT(score.MeasuredAt)))
	}
	tried := entsub.HasRunsWith(pipelinerun.KindEQ(pipelinerun.KindSAFETY), pipelinerun.Or(run.Unfinished(), lately))
	due := entsub.And(entsub.ID(sub.ID), live(), entsub.Not(tried))
	return s.each(ctx, due, func(ctx context.Context, tx *store.Tx, sub *ent.Submission) error {
		_, err := s.runs.Start(ctx, tx, run.For(pipelinerun.KindSAFETY, sub))
		return err
	})
}

// EnsureSafetyScore reports whether the submission has a current score, and otherwise has it measured. It returns a fault
// if a measurement that began after the time given has come to nothing.
func (s *Service) EnsureSafetyScore(ctx context.Context, tx *store.Tx, sub *ent.Submission, since time.Time) (bool, error) {
	measured, err := tx.Submission.Query().Where(entsub.ID(sub.ID), s.hasCurrentScore()).Exist(ctx)
	if err != nil || measured {
		return measured, err
	}
	failed, err := sub.QueryRuns().Where(pipelinerun.KindEQ(pipelinerun.KindSAFETY), pipelinerun.CreatedAtGTE(since),
		pipelinerun.StatusIn(pipelinerun.StatusFAILED, pipelinerun.StatusCANCELED)).Exist(ctx)
	if err != nil {
		return false, fmt.Errorf("look for a failed measurement: %w", err)
	}
	if failed {
		return false, fault.New(fault.InvalidState, "The safety score of %s could not be taken. Its runs say why.", sub.Slug)
	}
	_, err = s.startOnce(ctx, tx, run.For(pipelinerun.KindSAFETY, sub))
	return false, err
}

func (s *Service) logAliases(ctx context.Context, sub *ent.Submission) error {
	for _, alias := range sub.Edges.Aliases {
		warning, err := s.gateWarning(ctx, sub)
		if err != nil {
			return err
		}
		_, known := s.gate.logged.LoadOrStore(alias.ID+warning, true)
		if !known {
			slog.WarnContext(ctx, "an alias serves a submission that has not passed the safety gate", "alias", alias.Name, "why", warning)
		}
	}
	return nil
}
