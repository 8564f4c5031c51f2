package submission

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

// RewardReport is a dry run's account of the reward model. It is empty without one.
type RewardReport struct {
	// LearnedReward is a slug, and leaves the rest empty.
	LearnedReward *string

	RewardLabel     *string
	RewardDirection *record.RewardDirection
	RewardLabels    []string
	RewardEndToken  *bool
	RewardTokens    *int
	RewardFormatter *prompt.Formatter
	// RewardInput is the conversation with sampleReply.
	RewardInput *string
}

const sampleReply = "This is a reply."

func (s *Service) reportReward(ctx context.Context, r rewardRecipe, c prompt.Conversation) (RewardReport, error) {
	tokenizer, stop, err := s.fleet.Tokenizer(ctx, r.checkpoint)
	if err != nil {
		return RewardReport{}, fmt.Errorf("start the reward model's tokenizer: %w", err)
	}
	defer stop()
	info := r.checkpoint.Info()
	scoring := prompt.Scoring{Formatter: *r.formatter, Ending: r.source.Ending, MaxTokens: r.tokens}
	inputs, err := prompt.ForScoring(ctx, prompt.NewEncoder(info.Vocabulary, tokenizer), scoring, c, []string{sampleReply})
	if err != nil {
		return RewardReport{}, fmt.Errorf("render the reward model's input: %w", err)
	}
	return RewardReport{
		RewardLabel: &r.source.Label, RewardDirection: &r.source.Direction, RewardLabels: info.Labels, RewardEndToken: new(r.source.Ending != ""),
		RewardTokens: &r.tokens, RewardFormatter: r.formatter, RewardInput: &inputs[0].Text,
	}, nil
}
