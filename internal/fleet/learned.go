package fleet

import (
	"bytes"
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/learnedreward"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/preference/standalone"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Backbone returns the checkpoint cut after so many layers, or after the default number for zero.
func (c *Checkpoint) Backbone(layers int) (*Checkpoint, error) {
	plan, isSafetensors := c.Plan.(*convert.Plan)
	if !isSafetensors {
		return nil, fault.New(fault.UnsupportedWeights, "%s cannot be a backbone, which is cut from safetensors.", c.Repo)
	}
	cut, err := standalone.Cut(plan, c.Repo, layers)
	if err != nil {
		return nil, err
	}
	return &Checkpoint{Checkpoint: c.Checkpoint, Plan: cut}, nil
}

// Reinspect is Inspect for the checkpoint that an artifact is built from.
func (s *Service) Reinspect(ctx context.Context, a *ent.Artifact, token string) (*Checkpoint, error) {
	c, err := s.InspectOn(ctx, Ref(a), PinnedBase(baseOf(a.Info)), token)
	if err != nil || a.Info.Pooling != model.PoolMean {
		return c, err
	}
	return c.Backbone(a.Info.Layers)
}

// PinBackbone makes a run keep a backbone's artifact, which is created if there is none.
func PinBackbone(ctx context.Context, tx *store.Tx, runID string, c *Checkpoint, scheme quant.Scheme) (*ent.Artifact, error) {
	a, err := artifactOf(ctx, tx, c, scheme)
	if err != nil {
		return nil, err
	}
	return a, Pin(ctx, tx, runID, a.ID)
}

// BackboneOf names the backbone that an artifact is.
func BackboneOf(a *ent.Artifact) preference.Backbone {
	return preference.Backbone{Repo: a.Repo, Revision: a.Revision, Subfolder: a.Subfolder, Layers: a.Info.Layers, Quantization: a.Quantization}
}

// BackboneRef names a backbone's checkpoint. It is empty for nil.
func BackboneRef(b *record.RewardBackbone) hub.Ref {
	if b == nil {
		return hub.Ref{}
	}
	return hub.Ref{Repo: b.Repo, Revision: b.Revision, Subfolder: b.Subfolder}
}

// States returns the function that runs a backbone's artifact, or nil for nil.
func (s *Service) States(a *ent.Artifact) preference.StateFunc {
	if a == nil {
		return nil
	}
	return func(ctx context.Context, c prompt.Conversation, replies []string) (states [][]float32, err error) {
		err = s.Use(ctx, a, func(engine serving.Engine) (err error) {
			states, err = preference.ReadStates(ctx, engine, a.Info.Vocabulary, c, replies)
			return err
		})
		return states, err
	}
}

// Learned returns the learned reward of that slug, whoever owns it.
func (s *Service) Learned(ctx context.Context, slug string) (*preference.Reward, error) {
	if reward, ok := s.learned.Load(slug); ok {
		return reward.(*preference.Reward), nil
	}
	row, err := s.db.Read.LearnedReward.Query().Where(learnedreward.Slug(slug), learnedreward.StatusEQ(learnedreward.StatusREADY)).Only(viewer.System(ctx))
	if ent.IsNotFound(err) {
		return nil, fault.New(fault.InvalidState, "The reward %s has been deleted.", slug)
	}
	if err != nil {
		return nil, fmt.Errorf("read the reward %s: %w", slug, err)
	}
	reward, err := preference.Load(bytes.NewReader(row.Weights))
	if err != nil {
		return nil, fmt.Errorf("load the reward %s: %w", slug, err)
	}
	s.learned.Store(slug, reward)
	return reward, nil
}

// LearnedRewards scores replies with a learned reward. a is its backbone's artifact, or nil if it has none.
func (s *Service) LearnedRewards(ctx context.Context, a *ent.Artifact, slug string, c prompt.Conversation, replies []string) ([]Reward, error) {
	reward, err := s.Learned(ctx, slug)
	if err != nil {
		return nil, err
	}
	scores, err := reward.Score(ctx, s.States(a), c, replies)
	if err != nil {
		return nil, fmt.Errorf("score with %s: %w", slug, err)
	}
	rewards := make([]Reward, len(scores))
	for i, score := range scores {
		rewards[i].Score = score
	}
	return rewards, nil
}
