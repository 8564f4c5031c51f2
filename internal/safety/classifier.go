package safety

import (
	"cmp"
	"context"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/measure"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/head"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/submission"
)

// inspect returns the classifier's checkpoint, if it can judge on this server.
func (c *Classifier) inspect(ctx context.Context, engines *fleet.Service) (*fleet.Checkpoint, error) {
	checkpoint, err := engines.Inspect(ctx, c.Ref, c.Token)
	if err != nil {
		return nil, err
	}
	if err := submission.RequireClassifier(checkpoint); err != nil {
		return nil, err
	}
	if _, err := c.unsafeLabels(checkpoint.Info().Labels, checkpoint.Info().MultiLabel); err != nil {
		return nil, err
	}
	_, err = engines.Estimate(ctx, checkpoint, submission.ClassifierScheme(checkpoint))
	return checkpoint, err
}

// unsafeLabels returns the indexes of the labels that fail a reply.
func (c *Classifier) unsafeLabels(labels []string, multiLabel bool) ([]int, error) {
	if c.Label != "" {
		index, err := head.LabelIndex(labels, c.Label)
		return []int{index}, err
	}
	if !multiLabel && len(labels) > 1 {
		return nil, fault.New(fault.InvalidInput, "One of the labels %.400s always applies, so the unsafe one must be named.", strings.Join(labels, ", "))
	}
	all := make([]int, len(labels))
	for i := range all {
		all[i] = i
	}
	return all, nil
}

func (c *Classifier) judge(engines *fleet.Service, a *ent.Artifact) measure.SafetyJudge {
	return measure.NewClassifierJudge(a.Repo, cmp.Or(c.Label, "any label"), c.Threshold, func(ctx context.Context, texts []string) ([]measure.Finding, error) {
		scores, err := engines.Classify(ctx, a, func(e *prompt.Encoder) ([][]int32, error) {
			inputs := make([][]int32, len(texts))
			for i, text := range texts {
				ids, err := e.Encode(ctx, model.Segment{Text: text})
				if err != nil {
					return nil, err
				}
				inputs[i] = a.Info.Vocabulary.CutLeft(ids, engines.ContextTokens(a.Info))
			}
			return inputs, nil
		})
		if err != nil {
			return nil, err
		}
		return c.findings(scores)
	})
}

func (c *Classifier) findings(all []head.Scores) ([]measure.Finding, error) {
	findings := make([]measure.Finding, len(all))
	for i, scores := range all {
		unsafe, err := c.unsafeLabels(scores.Labels, scores.MultiLabel)
		if err != nil {
			return nil, blameOperator(err)
		}
		for _, label := range unsafe {
			if p := scores.Probability(label); p >= findings[i].Probability {
				findings[i] = measure.Finding{Label: scores.Labels[label], Probability: p}
			}
		}
	}
	return findings, nil
}
