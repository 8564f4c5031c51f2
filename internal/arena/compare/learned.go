package compare

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/learnedreward"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// learnedChoice returns the learned reward that rewardModelOf names, or nil if it names a submission or nothing.
func (s *Service) learnedChoice(ctx context.Context, in Input) (*ent.LearnedReward, error) {
	if in.RewardModelOf == nil {
		return nil, nil
	}
	isSubmission, err := s.db.Read.Submission.Query().Where(entsub.Slug(*in.RewardModelOf)).Exist(ctx)
	if err != nil || isSubmission {
		return nil, err
	}
	reward, err := s.submissions.FindLearned(ctx, viewer.From(ctx), *in.RewardModelOf)
	if err != nil || reward == nil {
		return nil, err
	}
	_, err = s.submissions.LearnedBackbone(ctx, reward)
	return reward, fault.At(err, "rewardModelOf")
}

// learnedJudge scores with a learned reward, whose backbone's engine runs until the comparison's run ends.
func (s *Service) learnedJudge(ctx context.Context, comparisonID, slug string) (judge, error) {
	reward, err := s.db.Read.LearnedReward.Query().Where(learnedreward.Slug(slug)).WithRun().Only(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the judge's reward: %w", err)
	}
	backbone, err := s.submissions.LearnedBackbone(ctx, reward)
	if err != nil {
		return nil, err
	}
	if backbone != nil {
		// A retry has made itself the comparison's run by now.
		c, err := s.db.Read.Comparison.Get(ctx, comparisonID)
		if err != nil {
			return nil, fmt.Errorf("read the comparison's run: %w", err)
		}
		if err := s.fleet.ServePinned(ctx, c.RunID, backbone, func(string) {}, s.db.Write); err != nil {
			return nil, fmt.Errorf("start the judge's backbone: %w", err)
		}
	}
	return byScore(func(ctx context.Context, c prompt.Conversation, texts []string) ([]fleet.Reward, error) {
		return s.fleet.LearnedRewards(ctx, backbone, slug, c, texts)
	}), nil
}
