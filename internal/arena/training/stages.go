package training

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/learnedreward"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/store"
)

// Work is a worker's turn at a training. Its context must see every row. All that it has stored survives a crash and a retry.
type Work struct {
	RewardID, RunID string
	// Write runs a transaction, unless the run has ended or changed hands.
	Write    fleet.WriteFunc
	Progress func(done, total int, unit string)
	Log      func(ctx context.Context, format string, args ...any)
}

// A turn is one attempt at a stage, on one goroutine.
type turn struct {
	*Service
	Work
	// reward has its developer, and its backbone's artifact once there is one.
	reward *ent.LearnedReward
	share  *chat.Share
	// repliesRead counts those that an engine was asked for.
	repliesRead int
}

func (s *Service) begin(ctx context.Context, w Work) (*turn, error) {
	reward, err := s.Query().Where(learnedreward.ID(w.RewardID)).WithArtifact().Only(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the reward: %w", err)
	}
	// Only the retry of an old run gets here with such a reward.
	if reward.Status != learnedreward.StatusTRAINING {
		return nil, fault.New(fault.InvalidState, "%s is %s by now.", reward.Slug, reward.Status).WithHint("Train its name again, for a new version.")
	}
	return &turn{Service: s, Work: w, reward: reward, share: s.chat.Share(nil, chat.Comparison, w.Log)}, nil
}

func (t *turn) update(ctx context.Context, change func(*ent.LearnedRewardUpdateOne)) error {
	return t.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		update := tx.LearnedReward.UpdateOneID(t.RewardID)
		change(update)
		return update.Exec(ctx)
	})
}

// Collect counts the pairs, and fails if they are too few to be worth a backbone.
func (s *Service) Collect(ctx context.Context, w Work) (summary string, err error) {
	t, err := s.begin(ctx, w)
	if err != nil {
		return "", err
	}
	// A retry takes the reward over, without what the failed run has left.
	err = t.update(ctx, func(u *ent.LearnedRewardUpdateOne) {
		u.SetRunID(w.RunID).ClearSummary().ClearAccuracy().ClearBaselines().ClearPresentReward().ClearNotes().ClearArtifactID()
	})
	if err != nil {
		return "", err
	}
	c, err := s.collect(ctx, t.reward)
	if err != nil {
		return "", err
	}
	if !preference.Enough(c.pairs) {
		result, err := preference.Train(ctx, c.pairs, preference.Options{})
		if err != nil {
			return "", err
		}
		return "", t.fail(ctx, c, result.Report, nil)
	}
	var counts []string
	for _, source := range c.sources() {
		name := "the file"
		if source.Signal != nil {
			name = *source.Signal
		}
		counts = append(counts, fmt.Sprintf("%d from %s", source.NumPairs, name))
	}
	return fmt.Sprintf("Found %s: %s.", english.Plural(len(c.pairs), "pair", ""), strings.Join(counts, ", ")), nil
}

// PinBackbone makes the run keep the reward's backbone, and returns its artifact, which may be unbuilt. It is nil
// for style only.
func (s *Service) PinBackbone(ctx context.Context, w Work) (*ent.Artifact, error) {
	t, err := s.begin(ctx, w)
	if err != nil {
		return nil, err
	}
	wanted := t.reward.Request.Backbone
	if wanted == nil {
		return nil, nil
	}
	a, err := t.earlierBackbone(ctx)
	if err != nil {
		return nil, err
	}
	var checkpoint *fleet.Checkpoint
	if a == nil {
		checkpoint, err = s.submissions.InspectBackbone(ctx, ownerOf(t.reward), *wanted)
		if err != nil {
			return nil, withoutBackbone(err)
		}
	}
	err = w.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		if checkpoint == nil {
			err = fleet.Pin(ctx, tx, w.RunID, a.ID)
		} else {
			a, err = fleet.PinBackbone(ctx, tx, w.RunID, checkpoint, quant.Scheme(wanted.Quantization))
		}
		if err != nil {
			return err
		}
		return tx.LearnedReward.UpdateOneID(w.RewardID).SetArtifactID(a.ID).Exec(ctx)
	})
	return a, err
}

// earlierBackbone returns the artifact that this run, or else a published version of the name, has for the same
// request, or nil. Keeping to it needs no Hub, and keeps the stored states valid when the repo moves on.
func (t *turn) earlierBackbone(ctx context.Context) (*ent.Artifact, error) {
	if a := t.reward.Edges.Artifact; a != nil {
		return a, nil
	}
	versions, err := t.db.Read.LearnedReward.Query().Where(sameName(t.reward), learnedreward.StatusEQ(learnedreward.StatusREADY), learnedreward.HasArtifactWith(artifact.KeyNotNil())).
		Order(ent.Desc(learnedreward.FieldVersion)).Select(learnedreward.FieldRequest, learnedreward.FieldArtifactID).WithArtifact().All(ctx)
	if err != nil {
		return nil, fmt.Errorf("find the earlier versions: %w", err)
	}
	for _, version := range versions {
		if *version.Request.Backbone == *t.reward.Request.Backbone {
			return version.Edges.Artifact, nil
		}
	}
	return nil, nil
}

// BackboneSource opens the checkpoint that PinBackbone's artifact is built from.
func (s *Service) BackboneSource(ctx context.Context, w Work, a *ent.Artifact) (*fleet.Checkpoint, error) {
	t, err := s.begin(ctx, w)
	if err != nil {
		return nil, err
	}
	checkpoint, err := s.submissions.InspectBackbone(ctx, ownerOf(t.reward), backboneOf(a))
	return checkpoint, withoutBackbone(err)
}

// withoutBackbone replaces the Hub's hints on tokens, which a training does not take.
func withoutBackbone(err error) error {
	return fault.Map(err, func(f *fault.Error) *fault.Error {
		if f.Code != fault.RepoNotFound && f.Code != fault.RepoGated && f.Code != fault.Forbidden {
			return f
		}
		cured := f.WithHint("Name a public model as the backbone, or %q to learn from style alone.", NoBackbone)
		cured.Message = "The backbone cannot be fetched. " + f.Message
		return cured
	})
}

// HasBackbone reports whether the training has states to read.
func (s *Service) HasBackbone(ctx context.Context, w Work) (bool, error) {
	t, err := s.begin(ctx, w)
	return err == nil && t.reward.Edges.Artifact != nil, err
}

// Read has the backbone read the replies whose states are not stored.
func (s *Service) Read(ctx context.Context, w Work) (summary string, err error) {
	t, err := s.begin(ctx, w)
	if err != nil {
		return "", err
	}
	c, err := s.collect(ctx, t.reward)
	if err != nil {
		return "", err
	}
	err = preference.ReadAll(ctx, c.pairs, t.states(c, t.reward.Edges.Artifact), func(done, total int) { w.Progress(done, total, "pairs") })
	if err != nil {
		return "", fmt.Errorf("read the pairs' states: %w", err)
	}
	return fmt.Sprintf("Read %s that the backbone had not seen.", english.Plural(t.repliesRead, "reply", "")), nil
}
