package resolvers

import (
	"context"

	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/graph"
)

func (r *mutationResolver) SubmissionPublish(ctx context.Context, input graph.SubmissionPublishInput) (*graph.SubmissionPayload, error) {
	return started(r.s.Submissions.Publish(ctx, input.Submission, input.Unlisted != nil && *input.Unlisted))
}

func (r *mutationResolver) SubmissionDeactivate(ctx context.Context, input graph.SubmissionDeactivateInput) (*graph.SubmissionPayload, error) {
	return started(r.s.Submissions.Deactivate(ctx, input.Submission))
}

func (r *mutationResolver) SubmissionRedeploy(ctx context.Context, input graph.SubmissionRedeployInput) (*graph.SubmissionPayload, error) {
	return started(r.s.Submissions.Redeploy(ctx, input.Submission, input.HubToken))
}

func (r *mutationResolver) SubmissionTeardown(ctx context.Context, input graph.SubmissionTeardownInput) (*graph.SubmissionPayload, error) {
	return started(r.s.Submissions.Teardown(ctx, input.Submission))
}

func (r *mutationResolver) SubmissionMeasure(ctx context.Context, input graph.SubmissionMeasureInput) (*graph.SubmissionPayload, error) {
	return started(r.s.Submissions.Measure(ctx, input.Submission, pipelinerun.Kind(input.Measurement)))
}

func (r *mutationResolver) SubmissionBuild(ctx context.Context, input graph.SubmissionBuildInput) (*graph.SubmissionPayload, error) {
	return started(r.s.Submissions.Build(ctx, input.Submission, input.Vendor))
}

func (r *mutationResolver) AliasSet(ctx context.Context, input graph.AliasSetInput) (*graph.AliasSetPayload, error) {
	alias, err := r.s.Submissions.SetAlias(ctx, input.Name, input.Submission, input.Note)
	return r.aliasPayload(ctx, alias, err)
}

func (r *mutationResolver) AliasDelete(ctx context.Context, input graph.AliasDeleteInput) (*graph.AliasDeletePayload, error) {
	faults, err := userErrors(r.s.Submissions.DeleteAlias(ctx, input.Name))
	return &graph.AliasDeletePayload{UserErrors: faults}, err
}
