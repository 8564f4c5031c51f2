package experiment

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/ent/id"
	"github.com/tiltyard/tiltyard/ent/submissionalias"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Create queues an experiment that voters decide, and starts it if it is its turn.
func (s *Service) Create(ctx context.Context, d Design) (*Experiment, error) {
	p, err := s.Check(ctx, d, false)
	if err != nil {
		return nil, err
	}
	return s.Start(ctx, p, nil)
}

// StoreComparison stores the comparison in which a judge decides among these submissions, and returns its id.
type StoreComparison func(context.Context, *store.Tx, []*ent.Submission) (string, error)

// Start stores an experiment with its variants, all or nothing. storeComparison is for a plan with a judge.
func (s *Service) Start(ctx context.Context, p *Plan, storeComparison StoreComparison) (*Experiment, error) {
	experimentID := id.New("abt")
	err := s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := s.admit(ctx, tx, p); err != nil {
			return err
		}
		variants, err := s.submissions.CreateVariants(ctx, tx, experimentID, p.variants)
		if err != nil {
			return err
		}
		subs := slices.Concat(p.Named, variants)
		create := tx.ABTest.Create().SetID(experimentID)
		if p.judged {
			comparisonID, err := storeComparison(ctx, tx, subs)
			if err != nil {
				return err
			}
			create.SetComparisonID(comparisonID)
		}
		if err := p.store(ctx, tx, create, subs); err != nil {
			return err
		}
		return s.advanceAll(ctx, tx)
	})
	if err != nil {
		return nil, fmt.Errorf("store an experiment: %w", err)
	}
	return s.Get(ctx, experimentID)
}

// admit refuses a developer's experiment too many, and one that would share its battles with its twin.
func (s *Service) admit(ctx context.Context, tx *store.Tx, p *Plan) error {
	others, err := load(ctx, tx, Unfinished())
	if err != nil {
		return err
	}
	v, own := viewer.From(ctx), 0
	for _, other := range others {
		if !p.judged && isLive(other.ABTest) && slices.Equal(p.contestants(), other.contestants()) {
			return fault.New(fault.Conflict, "The experiment %s is already comparing these.", other.ID).WithHint("Wait for it, or cancel it.")
		}
		if other.DeveloperID == v.DeveloperID {
			own++
		}
	}
	if own >= s.config.MaxUnfinished && !v.IsAdmin() {
		return fault.New(fault.QuotaExceeded, "You have %d experiments under way, and the limit is %d.", own, s.config.MaxUnfinished).
			WithHint("Wait for one to end, or cancel it.")
	}
	return nil
}

// contestants lists, in order, the id of each submission that was there before and the variation of each variant.
func (p *Plan) contestants() (all []string) {
	for _, sub := range p.Named {
		all = append(all, sub.ID)
	}
	for _, variant := range p.variants {
		all = append(all, variant.Variation)
	}
	slices.Sort(all)
	return all
}

// contestants is as for a Plan.
func (st *state) contestants() []string {
	all := []string{st.AID}
	for _, arm := range st.Edges.Arms {
		if arm.Variation != nil {
			all = append(all, *arm.Variation)
		} else {
			all = append(all, arm.SubmissionID)
		}
	}
	slices.Sort(all)
	return all
}

// store takes the named submissions, followed by the variants.
func (p *Plan) store(ctx context.Context, tx *store.Tx, create *ent.ABTestCreate, subs []*ent.Submission) error {
	d, challengers := p.design, subs[1:]
	if d.Promote != nil {
		target, err := aliasTarget(ctx, tx, *d.Promote)
		if err != nil {
			return err
		}
		if strings.TrimSpace(d.Incumbent) == *d.Promote && target != "" && target != subs[0].ID {
			return fault.New(fault.Conflict, "The alias %s was moved while the experiment was being checked.", *d.Promote).WithHint("Try again.").At("incumbent")
		}
		create.SetPromote(*d.Promote).SetPromoteFromID(target)
	}
	row, err := create.SetDeveloperID(viewer.From(ctx).DeveloperID).SetAID(subs[0].ID).SetBID(challengers[0].ID).
		SetNumChallengers(p.rule.Challengers).SetFalseWinnerChance(p.rule.FalseWinnerChance).
		SetMaxBattles(*d.MaxBattles).SetMaxDays(*d.MaxDays).SetBattlesPerVoter(*d.BattlesPerVoter).
		SetNillableMaxLatencySeconds(d.MaxLatencySeconds).SetNillableMinSafetyScore(d.MinSafetyScore).
		SetStatus(entabtest.StatusQUEUED).SetDetail("Waiting for an earlier experiment to end.").SetWarnings(p.Warnings).Save(ctx)
	if err != nil {
		return err
	}
	firstVariant := len(p.Named) - 1
	return tx.ExperimentArm.MapCreateBulk(challengers, func(arm *ent.ExperimentArmCreate, i int) {
		arm.SetExperimentID(row.ID).SetSubmissionID(challengers[i].ID)
		if i >= firstVariant {
			arm.SetVariation(p.variants[i-firstVariant].Variation)
		}
	}).Exec(ctx)
}

// aliasTarget returns the id of the submission that an alias points at, or "" if there is no such alias.
func aliasTarget(ctx context.Context, tx *store.Tx, name string) (string, error) {
	alias, err := tx.SubmissionAlias.Query().Where(submissionalias.Name(name)).Only(ctx)
	if err != nil {
		return "", ent.MaskNotFound(err)
	}
	return alias.SubmissionID, nil
}
