package resolvers

import (
	"context"
	"errors"

	"entgo.io/contrib/entgql"
	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func (r *mutationResolver) RunCancel(ctx context.Context, input graph.RunCancelInput) (*graph.SubmissionPayload, error) {
	return started(r.s.Submissions.CancelRun(ctx, input.Run))
}

func (r *mutationResolver) RunRetry(ctx context.Context, input graph.RunRetryInput) (*graph.SubmissionPayload, error) {
	return started(r.s.Submissions.RetryRun(ctx, input.Run, input.HubToken))
}

func (r *pipelineRunResolver) Developer(ctx context.Context, obj *ent.PipelineRun) (*ent.Developer, error) {
	return r.s.Runs.Developer(ctx, obj)
}

func (r *pipelineRunResolver) Children(ctx context.Context, obj *ent.PipelineRun) ([]*ent.PipelineRun, error) {
	children, err := obj.Children(ctx)
	return oldestFirst(children, func(r *ent.PipelineRun) string { return r.ID }), err
}

func (r *pipelineRunResolver) Events(ctx context.Context, obj *ent.PipelineRun, first int, after *string) ([]*ent.RunEvent, error) {
	if err := checkSize("first", &first, maxEvents); err != nil {
		return nil, err
	}
	return r.s.Runs.Events(ctx, obj, orEmpty(after), first)
}

func (r *queryResolver) Run(ctx context.Context, id string) (*ent.PipelineRun, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	return orNull(r.s.DB.Read.PipelineRun.Get(ctx, id))
}

func (r *queryResolver) Runs(ctx context.Context, first *int, after *entgql.Cursor[string], last *int, before *entgql.Cursor[string], where *ent.PipelineRunWhereInput) (*ent.PipelineRunConnection, error) {
	first, err := r.pageSize(first, last, after, before)
	if err := errors.Join(viewer.Require(ctx, viewer.Developer), err); err != nil {
		return nil, err
	}
	newest := &ent.PipelineRunOrder{Field: ent.DefaultPipelineRunOrder.Field, Direction: entgql.OrderDirectionDesc}
	return r.s.DB.Read.PipelineRun.Query().Paginate(ctx, after, first, before, last,
		ent.WithPipelineRunOrder(newest), ent.WithPipelineRunFilter(checked(where.Filter)))
}

func (r *runEventResolver) Cursor(ctx context.Context, obj *ent.RunEvent) (string, error) {
	return run.Cursor(obj), nil
}

func (r *subscriptionResolver) RunEvents(ctx context.Context, run string, after *string) (<-chan *ent.RunEvent, error) {
	return r.s.Runs.Follow(ctx, run, orEmpty(after))
}

func (r *subscriptionResolver) RunUpdates(ctx context.Context, of run.Scope) (<-chan *ent.PipelineRun, error) {
	return r.s.Runs.Watch(ctx, of)
}

func (r *Resolver) PipelineRun() graph.PipelineRunResolver { return &pipelineRunResolver{r} }

func (r *Resolver) RunEvent() graph.RunEventResolver { return &runEventResolver{r} }

type (
	pipelineRunResolver struct{ *Resolver }
	runEventResolver    struct{ *Resolver }
)
