package training

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/learnedreward"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/store"
)

var stageUnits = map[preference.Stage]string{preference.Reading: "pairs", preference.Comparing: "pairs of the baseline", preference.Fitting: "fits"}

// Fit learns the reward and measures it. publish makes it READY, in the transaction that ends the run. Without a gain
// over chance, the figures are stored and the error says so.
func (s *Service) Fit(ctx context.Context, w Work) (summary string, publish func(context.Context, *store.Tx) error, err error) {
	t, err := s.begin(ctx, w)
	if err != nil {
		return "", nil, err
	}
	for {
		c, err := s.collect(ctx, t.reward)
		if err != nil {
			return "", nil, err
		}
		result, baseline, err := t.train(ctx, c)
		if err != nil {
			return "", nil, err
		}
		withdrawn, err := withdrawnVoters(ctx, s.db.Read, c.voterIDs())
		if err != nil {
			return "", nil, err
		}
		if len(withdrawn) > 0 {
			w.Log(ctx, "A voter has been erased or voided meanwhile, so the reward is fitted again without them.")
			continue
		}
		if result.Reward == nil {
			return "", nil, t.fail(ctx, c, result.Report, baseline)
		}
		publish, err := t.publisher(c, result.Reward, baseline)
		return fmt.Sprintf("%s It is published as %s.", result.Report.Summary(), t.reward.Slug), publish, err
	}
}

// train also returns the name of the present reward, or nil.
func (t *turn) train(ctx context.Context, c *corpus) (result preference.Result, baseline *string, err error) {
	options := preference.Options{Progress: func(p preference.Progress) { t.Progress(p.Done, p.Total, stageUnits[p.Stage]) }}
	if a := t.reward.Edges.Artifact; a != nil {
		options.Backbone, options.States = new(fleet.BackboneOf(a)), t.states(c, a)
	}
	p, err := t.choosePresent(ctx, c)
	if err != nil {
		return result, nil, err
	}
	if p != nil {
		baseline = new(p.name())
		p.markSeen(c)
		options.Present, err = t.scorer(ctx, c, p)
		if err != nil {
			return result, nil, err
		}
	}
	result, err = preference.Train(ctx, c.pairs, options)
	if err != nil {
		return result, nil, fmt.Errorf("train on %d pairs: %w", len(c.pairs), err)
	}
	return result, baseline, nil
}

// fail stores a report that gave no reward, and returns the fault that ends the run.
func (t *turn) fail(ctx context.Context, c *corpus, report preference.Report, baseline *string) error {
	if err := t.update(ctx, func(u *ent.LearnedRewardUpdateOne) { setReport(u, c, report, baseline) }); err != nil {
		return err
	}
	return fault.New(fault.InvalidState, "%s Nothing was published.", report.Summary())
}

func (t *turn) publisher(c *corpus, reward *preference.Reward, baseline *string) (func(context.Context, *store.Tx) error, error) {
	var file bytes.Buffer
	if err := reward.Save(&file); err != nil {
		return nil, err
	}
	return func(ctx context.Context, tx *store.Tx) error {
		update := tx.LearnedReward.UpdateOneID(t.RewardID).SetStatus(learnedreward.StatusREADY).SetWeights(file.Bytes())
		setReport(update, c, reward.Report, baseline)
		if reward.Backbone == nil {
			update.ClearArtifactID()
		} else {
			update.SetBackbone(new(record.RewardBackbone(*reward.Backbone)))
		}
		if err := update.Exec(ctx); err != nil {
			return fmt.Errorf("publish %s: %w", t.reward.Slug, err)
		}
		return deleteFileUnlessInUse(ctx, tx, t.reward.Request.PairsFile)
	}, nil
}

func setReport(u *ent.LearnedRewardUpdateOne, c *corpus, report preference.Report, baseline *string) {
	u.SetCollectedAt(c.readAt).SetSummary(report.Summary()).SetSources(c.sources()).SetNotes(slices.Concat(c.notes, report.Notes)).
		SetNumPairs(report.Pairs).SetNumConversations(report.Conversations).SetNumVoters(report.Voters)
	if report.Outcome == preference.TooFewPairs {
		return
	}
	baselines := make([]record.RewardBaseline, len(report.Baselines))
	for i, b := range report.Baselines {
		baselines[i] = record.RewardBaseline(b)
	}
	u.SetAccuracy(&report.Accuracy).SetBaselines(baselines).SetNillablePresentReward(baseline)
}

func backboneOf(a *ent.Artifact) record.RewardBackbone {
	return record.RewardBackbone(fleet.BackboneOf(a))
}
