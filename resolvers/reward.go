package resolvers

import (
	"cmp"
	"context"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
)

func (r *submissionResolver) LearnedReward(ctx context.Context, obj *ent.Submission) (*string, error) {
	if obj.RewardSource == nil || obj.RewardSource.Learned == "" {
		return nil, nil
	}
	return &obj.RewardSource.Learned, nil
}

func (r *submissionResolver) RewardLabel(ctx context.Context, obj *ent.Submission) (*string, error) {
	if obj.RewardSource == nil || obj.RewardSource.Label == "" {
		return nil, nil
	}
	return &obj.RewardSource.Label, nil
}

func (r *submissionResolver) RewardDirection(ctx context.Context, obj *ent.Submission) (*record.RewardDirection, error) {
	if obj.RewardSource == nil || obj.RewardSource.Learned != "" {
		return nil, nil
	}
	return new(cmp.Or(obj.RewardSource.Direction, record.Maximize)), nil
}

func (r *submissionResolver) RewardEndToken(ctx context.Context, obj *ent.Submission) (*bool, error) {
	if obj.RewardSource == nil || obj.RewardSource.Learned != "" {
		return nil, nil
	}
	return new(obj.RewardSource.Ending != ""), nil
}
