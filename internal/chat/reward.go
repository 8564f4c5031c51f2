package chat

import (
	"context"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving"
)

// score replaces each candidate's likelihood with the reward model's score of what the user would get.
func (s *Service) score(ctx context.Context, reward *ent.Artifact, reply *Reply, c prompt.Conversation, sampled []serving.Candidate) error {
	texts := make([]string, len(sampled))
	for i, one := range sampled {
		// The white space around a whole candidate is part of what follows the cue.
		texts[i] = one.Text
		if shown := reply.Candidates[i].Text; shown != strings.TrimSpace(one.Text) {
			texts[i] = shown
		}
	}
	rewards, err := s.fleet.Rewards(ctx, reward, reply.Speaker, c, texts)
	if err != nil {
		return err
	}
	for i, r := range rewards {
		reply.Candidates[i].Reward = &r.Score
		if reply.Speaker.RewardSource.Learned == "" {
			reply.Candidates[i].RewardInput = &r.Input
		}
	}
	return nil
}
