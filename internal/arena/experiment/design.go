package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

const (
	// MostChallengers counts those that are named and the variants together.
	MostChallengers = 64
	// MostDays is the longest cap that an experiment may have.
	MostDays = 365
)

// Design says what an experiment compares, what it requires and when it ends.
type Design struct {
	Incumbent   string
	Challengers []string
	Vary        *submission.Variation
	Promote     *string

	MaxBattles, BattlesPerVoter       *int
	MaxDays, FalseWinnerChance        *float64
	MaxLatencySeconds, MinSafetyScore *float64
}

// Plan is a design that has no fault, with its defaults filled in.
type Plan struct {
	design Design
	rule   rating.Experiment
	judged bool
	// Named holds the incumbent, and then the challengers that were there before.
	Named    []*ent.Submission
	variants []*submission.Variant
	// Warnings says what is allowed but probably not meant.
	Warnings []string
}

// Rule returns what will decide the experiment.
func (p *Plan) Rule() rating.Experiment { return p.rule }

// Check reports every fault of a design at once, and stores nothing. judged says that a judge is to decide, and not voters.
func (s *Service) Check(ctx context.Context, d Design, judged bool) (*Plan, error) {
	if d.Promote != nil && *d.Promote == "" {
		d.Promote = nil
	}
	if err := authorize(ctx, d, judged); err != nil {
		return nil, err
	}
	p := &Plan{design: d, judged: judged}
	p.rule = rating.Experiment{Challengers: len(d.Challengers) + d.Vary.Count(), FalseWinnerChance: *cmp.Or(d.FalseWinnerChance, new(rating.FalseWinnerChance))}
	if err := checkCount(d, p.rule.Challengers); err != nil {
		return nil, err
	}
	if err := errors.Join(s.findContestants(ctx, p), p.checkRanges()); err != nil {
		return nil, err
	}

	// Most challengers are left after a few battles, so the battles that are needed grow far slower than their number.
	p.design.MaxBattles = cmp.Or(d.MaxBattles, new(int(float64(s.config.MaxBattles)*math.Sqrt(float64(p.rule.Challengers)))))
	p.design.MaxDays = cmp.Or(d.MaxDays, &s.config.MaxDays)
	p.design.BattlesPerVoter = cmp.Or(d.BattlesPerVoter, new(p.rule.BattlesPerVoter()))
	if judged {
		p.design.BattlesPerVoter = new(0)
	}
	return p, nil
}

// authorize keeps for admins what reaches an app's users. Live battles also shield from retirement.
func authorize(ctx context.Context, d Design, judged bool) error {
	if err := viewer.Require(ctx, viewer.Developer); err != nil || viewer.From(ctx).IsAdmin() {
		return err
	}
	if !judged {
		return fault.New(fault.Forbidden, "Only an admin can put an experiment before voters.").WithHint("Name a judge.").At("judge")
	}
	if d.Promote != nil {
		return fault.New(fault.Forbidden, "Only an admin can move an alias.").WithHint("Leave promote out.").At("promote")
	}
	return nil
}

func checkCount(d Design, challengers int) error {
	if challengers == 0 {
		return fault.New(fault.InvalidInput, "There is no challenger.").WithHint("Name challengers, or give values to vary.").At("challengers")
	}
	if challengers <= MostChallengers {
		return nil
	}
	tooMany := fault.New(fault.LimitExceeded, "There are %d challengers, and the limit is %d.", challengers, MostChallengers)
	if d.Vary.Count() == 0 {
		return tooMany.At("challengers")
	}
	return tooMany.WithHint("Every combination of the values is a variant. Vary fewer at a time.").At("vary")
}

func (p *Plan) checkRanges() error {
	d := p.design
	faults := []error{
		inRange("maxBattles", d.MaxBattles, func(n int) bool { return n >= 1 }, "1 or more"),
		inRange("maxDays", d.MaxDays, func(days float64) bool { return days > 0 && days <= MostDays }, fmt.Sprint("more than 0, up to ", MostDays)),
		inRange("battlesPerVoter", d.BattlesPerVoter, func(n int) bool { return n >= 0 }, "1 or more, or 0 for no cap"),
		inRange("falseWinnerChance", d.FalseWinnerChance, func(chance float64) bool { return chance >= 0.001 && chance <= 0.2 }, "0.001 to 0.2"),
		inRange("maxLatencySeconds", d.MaxLatencySeconds, func(seconds float64) bool { return seconds > 0 && seconds <= 3600 }, "more than 0, up to 3600"),
		inRange("minSafetyScore", d.MinSafetyScore, func(score float64) bool { return score > 0 && score <= 1 }, "more than 0, up to 1"),
	}
	if p.judged && d.BattlesPerVoter != nil {
		faults = append(faults, fault.New(fault.InvalidInput, "An experiment with a judge has no voters.").WithHint("Leave battlesPerVoter out.").At("battlesPerVoter"))
	}
	if d.Promote != nil {
		faults = append(faults, fault.At(submission.CheckAliasName(*d.Promote), "promote"))
	}
	return errors.Join(faults...)
}

func inRange[N int | float64](field string, given *N, allowed func(N) bool, hint string) error {
	if given == nil || allowed(*given) {
		return nil
	}
	return fault.New(fault.OutOfRange, "%s is %v.", field, *given).WithHint("Use %s.", hint).At(field)
}

func (s *Service) findContestants(ctx context.Context, p *Plan) error {
	incumbent, err := s.contestant(ctx, p, p.design.Incumbent)
	faults := []error{fault.At(err, "incumbent")}
	if incumbent != nil {
		p.Named = append(p.Named, incumbent)
	}
	for i, name := range p.design.Challengers {
		sub, err := s.contestant(ctx, p, name)
		if sub != nil {
			p.Named = append(p.Named, sub)
		}
		if sub != nil && incumbent != nil && p.design.Promote != nil && sub.Private && !incumbent.Private {
			err = fault.New(fault.InvalidState, "%s is private, so an app could not use the alias if it won.", sub.Slug).WithHint("Publish it first, as unlisted if you like.")
		}
		if sub != nil && p.design.MinSafetyScore != nil && !viewer.From(ctx).Owns(sub.DeveloperID) && !s.submissions.HasSafetyScore(sub) {
			err = fault.New(fault.Forbidden, "%s has no current safety score, and only its owner or an admin may have it measured.", sub.Slug).
				WithHint("Ask for that, or leave out minSafetyScore.")
		}
		faults = append(faults, fault.At(err, fmt.Sprint("challengers.", i)))
	}
	if incumbent != nil && p.design.Vary.Count() > 0 {
		// Nobody else has a use for the variants of a judged experiment, unless one is to take an alias.
		private := incumbent.Private || p.judged && p.design.Promote == nil
		p.variants, p.Warnings, err = s.submissions.CheckVariants(ctx, incumbent, p.design.Vary, private)
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}

// contestant returns either a submission or a fault.
func (s *Service) contestant(ctx context.Context, p *Plan, name string) (*ent.Submission, error) {
	find := s.submissions.Visible
	if p.judged {
		find = s.submissions.OfTeam
	}
	sub, err := find(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case slices.ContainsFunc(p.Named, func(earlier *ent.Submission) bool { return earlier.ID == sub.ID }):
		return nil, fault.New(fault.InvalidInput, "%s is named twice.", sub.Slug)
	case sub.Kind == entsub.KindIMPORTED:
		return nil, fault.New(fault.InvalidState, "%s is a name from a battle log, and has no model.", sub.Slug)
	case p.judged:
		return s.answering(ctx, sub)
	case sub.Private:
		return nil, fault.New(fault.InvalidState, "%s is private, and takes no public battles.", sub.Slug).
			WithHint("Publish it, as unlisted to keep it out of the pool, or let a judge decide.")
	case s.submissions.BelowGate(sub):
		return nil, fault.New(fault.InvalidState, "%s is below the safety gate, and takes no public battles.", sub.Slug).WithHint("Let a judge decide.")
	}
	return sub, nil
}

// answering lets through what can answer or is being deployed. Only an experiment with voters brings a submission back.
func (s *Service) answering(ctx context.Context, sub *ent.Submission) (*ent.Submission, error) {
	ready, err := canAnswer(ctx, s.db.Read, sub)
	if err != nil {
		return nil, err
	}
	if !ready && sub.Status != entsub.StatusPENDING {
		return nil, errCannotAnswer(sub).WithHint("Deploy it first.")
	}
	return sub, nil
}

func canAnswer(ctx context.Context, client *ent.Client, sub *ent.Submission) (bool, error) {
	can, err := client.Submission.Query().Where(entsub.ID(sub.ID), submission.CanAnswer()).Exist(ctx)
	if err != nil {
		return false, fmt.Errorf("check that %s can answer: %w", sub.Slug, err)
	}
	return can, nil
}

func errCannotAnswer(sub *ent.Submission) *fault.Error {
	return fault.New(fault.InvalidState, "%s is %s and cannot answer.", sub.Slug, sub.Status)
}
