package chat

import (
	"context"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving"
)

// score gives each candidate the reward model's score or, where reward is nil, its likelihood.
func (s *Service) score(ctx context.Context, reward *ent.Artifact, speaker *ent.Submission, c prompt.Conversation, sampled []serving.Candidate) ([]Candidate, error) {
	texts, candidates := make([]string, len(sampled)), make([]Candidate, len(sampled))
	for i, one := range sampled {
		texts[i], candidates[i] = one.Text, Candidate{Text: strings.TrimSpace(one.Text), Reward: &one.MeanLogProb}
	}
	if reward == nil {
		return candidates, nil
	}
	rewards, err := s.fleet.Rewards(ctx, reward, speaker, c, texts)
	if err != nil {
		return nil, err
	}
	for i, r := range rewards {
		candidates[i].Reward, candidates[i].RewardInput = &r.Score, &r.Input
	}
	return candidates, nil
}
