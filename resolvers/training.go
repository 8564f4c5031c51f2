package resolvers

import (
	"context"
	"errors"

	"entgo.io/contrib/entgql"
	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/learnedreward"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/arena/training"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func (r *learnedRewardResolver) Status(ctx context.Context, obj *ent.LearnedReward) (learnedreward.Status, error) {
	return submission.LearnedStatus(obj), nil
}

func (r *learnedRewardResolver) File(ctx context.Context, obj *ent.LearnedReward) (*string, error) {
	if obj.Status != learnedreward.StatusREADY {
		return nil, nil
	}
	return new(string(obj.Weights)), nil
}

func (r *mutationResolver) RewardTrain(ctx context.Context, input training.Input) (*graph.RewardPayload, error) {
	return trained(r.s.Training.Train(ctx, input))
}

func (r *mutationResolver) RewardSchedule(ctx context.Context, input graph.RewardScheduleInput) (*graph.RewardPayload, error) {
	return trained(r.s.Training.Schedule(ctx, input.Reward, input.EveryHours))
}

func (r *mutationResolver) RewardDelete(ctx context.Context, input graph.RewardDeleteInput) (*graph.RewardPayload, error) {
	return trained(r.s.Training.Delete(ctx, input.Reward))
}

func (r *queryResolver) Reward(ctx context.Context, slug string) (*ent.LearnedReward, error) {
	return r.s.Training.Find(ctx, slug)
}

func (r *queryResolver) Rewards(ctx context.Context, first *int, after *entgql.Cursor[string], last *int, before *entgql.Cursor[string], name *string) (*ent.LearnedRewardConnection, error) {
	first, err := r.pageSize(first, last, after, before)
	if err := errors.Join(viewer.Require(ctx, viewer.Developer), err); err != nil {
		return nil, err
	}
	query := r.s.Training.Query().Where(learnedreward.StatusNEQ(learnedreward.StatusDELETED))
	if name != nil {
		query.Where(learnedreward.Name(*name))
	}
	newest := &ent.LearnedRewardOrder{Field: ent.DefaultLearnedRewardOrder.Field, Direction: entgql.OrderDirectionDesc}
	return query.Paginate(ctx, after, first, before, last, ent.WithLearnedRewardOrder(newest))
}

func (r *Resolver) LearnedReward() graph.LearnedRewardResolver { return &learnedRewardResolver{r} }

type learnedRewardResolver struct{ *Resolver }
