package training

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/learnedreward"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/lookup"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// A present is the reward in use, against which a new one is measured: a learned one, or else a submission's classifier.
type present struct {
	learned *ent.LearnedReward
	holder  *ent.Submission
	// artifact is nil for a learned reward that reads style only.
	artifact *ent.Artifact
}

func (p *present) name() string {
	if p.learned != nil {
		return p.learned.Slug
	}
	return submission.RewardName(*p.holder.RewardSource)
}

// markSeen notes the pairs that a learned reward may have been trained on. No list of them is kept, so it goes by time,
// and takes one file for another.
func (p *present) markSeen(c *corpus) {
	if p.learned == nil {
		return
	}
	for i, o := range c.origins {
		if o.uploaded() {
			c.pairs[i].SeenByPresent = p.learned.Request.PairsFile != ""
		} else {
			c.pairs[i].SeenByPresent = readsStored(p.learned.Request) && !o.time.After(*p.learned.CollectedAt)
		}
	}
}

// findBaseline returns an account's submission of that slug, or else its learned reward of that slug or name, or else its
// submission of that alias or display name.
func (s *Service) findBaseline(ctx context.Context, who viewer.Viewer, name string) (*ent.Submission, *ent.LearnedReward, error) {
	sub, lookupErr := lookup.Submission(viewer.With(ctx, who), s.db.Read, name)
	if lookupErr != nil && fault.As(lookupErr) == nil {
		return nil, nil, lookupErr
	}
	owned := lookupErr == nil && who.Owns(sub.DeveloperID)
	if owned && sub.Slug == name {
		return sub, nil, nil
	}
	learned, err := s.submissions.FindLearned(viewer.System(ctx), who, name)
	switch {
	case err != nil || learned != nil:
		return nil, learned, err
	case owned:
		return sub, nil, nil
	case lookupErr != nil && !fault.Is(lookupErr, fault.NotFound):
		return nil, nil, lookupErr
	}
	return nil, nil, fault.New(fault.NotFound, "You have no submission and no learned reward %.80q.", name)
}

// findPresent returns the reward that a baseline's name stands for.
func (s *Service) findPresent(ctx context.Context, who viewer.Viewer, name string) (*present, error) {
	sub, learned, err := s.findBaseline(ctx, who, name)
	if err != nil {
		return nil, err
	}
	ctx = viewer.System(ctx)
	p := &present{}
	switch {
	case learned != nil:
		p.learned = learned
	case sub.RewardSource == nil:
		return nil, fault.New(fault.InvalidState, "%s has no reward model, and the likelihood of a stored reply cannot be taken.", sub.Slug)
	case sub.RewardSource.Learned != "":
		p.learned, err = s.Query().Where(learnedreward.Slug(sub.RewardSource.Learned)).Only(ctx)
	default:
		p.holder = sub
	}
	if err != nil {
		return nil, fmt.Errorf("find the baseline's reward: %w", err)
	}
	return p, s.findArtifact(ctx, p)
}

func (s *Service) findArtifact(ctx context.Context, p *present) (err error) {
	if p.learned != nil {
		p.artifact, err = s.submissions.LearnedBackbone(ctx, p.learned)
		return err
	}
	held, err := s.fleet.Held(ctx, p.holder.ID, hold.RoleEQ(hold.RoleREWARD), hold.HasArtifactWith(artifact.StatusEQ(artifact.StatusREADY)))
	if err != nil {
		return err
	}
	if len(held) == 0 {
		return fault.New(fault.InvalidState, "%s is %s, so its reward model is not at hand.", p.holder.Slug, p.holder.Status)
	}
	p.artifact = held[0]
	return nil
}

// choosePresent returns the first that can be had of the request's baseline, the reward of the owner's submission that
// wrote the most replies, and the name's newest version. Without any it returns nil. The corpus's notes say why.
func (t *turn) choosePresent(ctx context.Context, c *corpus) (*present, error) {
	owner, names := ownerOf(t.reward), []string{t.reward.Request.Baseline}
	if names[0] == "" {
		writer, err := t.mainWriter(ctx, c, owner)
		if err != nil {
			return nil, err
		}
		earlier, err := t.db.Read.LearnedReward.Query().Where(sameName(t.reward), learnedreward.StatusEQ(learnedreward.StatusREADY)).
			Order(ent.Desc(learnedreward.FieldVersion)).Limit(1).Select(learnedreward.FieldSlug).Strings(ctx)
		if err != nil {
			return nil, fmt.Errorf("find the last version: %w", err)
		}
		names = slices.Concat(writer, earlier)
	}
	var why *fault.Error
	for _, name := range names {
		p, err := t.findPresent(ctx, owner, name)
		if fault.As(err) == nil {
			return p, err
		}
		why = cmp.Or(why, fault.As(err))
	}
	if why != nil {
		c.notes = append(c.notes, "No present reward was measured. "+why.Message)
	}
	return nil, nil
}

// mainWriter returns the slug of the owner's submission that wrote the most replies, or nothing.
func (t *turn) mainWriter(ctx context.Context, c *corpus, owner viewer.Viewer) ([]string, error) {
	counts := map[string]int{}
	for _, o := range c.origins {
		counts[o.chosen.Model]++
		counts[o.rejected.Model]++
	}
	for _, slug := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		sub, err := t.db.Read.Submission.Query().Where(entsub.Slug(slug)).Only(ctx)
		if ent.MaskNotFound(err) != nil {
			return nil, fmt.Errorf("find who wrote the replies: %w", err)
		}
		if sub != nil && owner.Owns(sub.DeveloperID) {
			return []string{slug}, nil
		}
	}
	return nil, nil
}

// scorer starts the present reward's engine for the run, and returns what scores with it.
func (t *turn) scorer(ctx context.Context, c *corpus, p *present) (preference.ScoreFunc, error) {
	if p.artifact != nil {
		err := t.fleet.ServePinned(ctx, t.RunID, p.artifact, func(reason string) { t.Log(ctx, "%s", reason) }, t.Write)
		if err != nil {
			return nil, fmt.Errorf("start the present reward: %w", err)
		}
	}
	if p.learned != nil {
		reward, err := t.fleet.Learned(ctx, p.learned.Slug)
		states := t.states(c, p.artifact)
		return func(ctx context.Context, c prompt.Conversation, replies []string) ([]float64, error) {
			return reward.Score(ctx, states, c, replies)
		}, err
	}
	return func(ctx context.Context, c prompt.Conversation, replies []string) ([]float64, error) {
		scores := make([]float64, len(replies))
		return scores, t.share.Do(ctx, func(ctx context.Context) error {
			rewards, err := t.fleet.Rewards(ctx, p.artifact, p.holder, c, replies)
			for i, r := range rewards {
				scores[i] = r.Score
			}
			return err
		})
	}, nil
}
