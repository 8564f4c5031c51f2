package resolvers

import (
	"context"

	"entgo.io/contrib/entgql"
	"github.com/tiltyard/tiltyard/ent"
	entdev "github.com/tiltyard/tiltyard/ent/developer"
	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/ent/submissionalias"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/measure"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func (r *queryResolver) Submission(ctx context.Context, slug string) (*ent.Submission, error) {
	sub, err := r.s.Submissions.Visible(ctx, slug)
	if fault.Is(err, fault.NotFound) {
		return nil, nil
	}
	return sub, fault.At(err, "slug")
}

func (r *queryResolver) Submissions(ctx context.Context, first *int, after *entgql.Cursor[string], last *int, before *entgql.Cursor[string], developer *string, where *ent.SubmissionWhereInput, orderBy *ent.SubmissionOrder) (*ent.SubmissionConnection, error) {
	first, err := r.pageSize(first, last)
	if err != nil {
		return nil, err
	}
	query := r.s.DB.Read.Submission.Query()
	if developer != nil {
		query.Where(entsub.HasDeveloperWith(entdev.UID(*developer)))
	}
	if orderBy == nil {
		orderBy = &ent.SubmissionOrder{Field: ent.DefaultSubmissionOrder.Field, Direction: entgql.OrderDirectionDesc}
	}
	if err := fit(submissionOrders[orderBy.Field.String()], after, before); err != nil {
		return nil, err
	}
	return query.Paginate(ctx, after, first, before, last, ent.WithSubmissionOrder(orderBy), ent.WithSubmissionFilter(checked(where.Filter)))
}

func (r *queryResolver) Aliases(ctx context.Context) ([]*ent.SubmissionAlias, error) {
	query, err := r.s.DB.Read.SubmissionAlias.Query().Order(submissionalias.ByName()).CollectFields(ctx)
	if err != nil {
		return nil, err
	}
	return query.All(ctx)
}

func (r *submissionResolver) UsPacificDate(ctx context.Context, obj *ent.Submission) (string, error) {
	return submission.PacificDate(obj.CreatedAt), nil
}

func (r *submissionResolver) RankingGroup(ctx context.Context, obj *ent.Submission) (graph.RankingGroup, error) {
	if obj.Kind == entsub.KindBLEND {
		return graph.RankingGroupBlended, nil
	}
	return graph.RankingGroupSingle, nil
}

func (r *submissionResolver) ModelSize(ctx context.Context, obj *ent.Submission) (*string, error) {
	if obj.ModelNumParameters == nil {
		return nil, nil
	}
	return new(submission.ModelSize(*obj.ModelNumParameters)), nil
}

func (r *submissionResolver) Warnings(ctx context.Context, obj *ent.Submission) ([]string, error) {
	return r.s.Submissions.Warnings(ctx, obj)
}

func (r *submissionResolver) Members(ctx context.Context, obj *ent.Submission) ([]*ent.Submission, error) {
	members, err := obj.Members(ctx)
	return oldestFirst(members, func(m *ent.Submission) string { return m.ID }), err
}

func (r *submissionResolver) StatusChanges(ctx context.Context, obj *ent.Submission) ([]*ent.StatusChange, error) {
	changes, err := obj.StatusChanges(ctx)
	return oldestFirst(changes, func(c *ent.StatusChange) string { return c.ID }), err
}

func (r *submissionResolver) RecentFailures(ctx context.Context, obj *ent.Submission) ([]*ent.ReplyFailure, error) {
	failures, err := obj.RecentFailures(ctx)
	return oldestFirst(failures, func(f *ent.ReplyFailure) string { return f.ID }), err
}

func (r *submissionResolver) Runs(ctx context.Context, obj *ent.Submission) ([]*ent.PipelineRun, error) {
	runs, err := obj.Runs(ctx)
	return oldestFirst(runs, func(r *ent.PipelineRun) string { return r.ID }), err
}

func (r *submissionResolver) FamilyFriendly(ctx context.Context, obj *ent.Submission) (*record.FamilyFriendly, error) {
	if obj.FamilyFriendly == nil {
		return nil, nil
	}
	shown := measure.Completed(*obj.FamilyFriendly)
	shown.FailingExamples = nil
	if viewer.From(ctx).Reads(obj.DeveloperID) {
		shown.FailingExamples = append([]record.FailingExample{}, obj.FamilyFriendly.FailingExamples...)
	}
	return &shown, nil
}

func (r *subscriptionResolver) SubmissionStatus(ctx context.Context, slug string) (<-chan *submission.StatusUpdate, error) {
	return r.s.Submissions.WatchStatus(ctx, slug)
}

func (r *Resolver) Alias() graph.AliasResolver { return &aliasResolver{r} }

func (r *Resolver) Submission() graph.SubmissionResolver { return &submissionResolver{r} }

type (
	aliasResolver      struct{ *Resolver }
	submissionResolver struct{ *Resolver }
)
