package resolvers

import (
	"context"

	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/submission"
)

func (r *mutationResolver) SubmissionCreate(ctx context.Context, input submission.Input) (*graph.SubmissionPayload, error) {
	return started(r.s.Submissions.Create(ctx, input))
}

func (r *mutationResolver) SubmissionCheck(ctx context.Context, input submission.Input, conversation *prompt.Conversation) (*graph.SubmissionCheckPayload, error) {
	report, err := r.s.Submissions.Check(ctx, input, conversation)
	faults, err := userErrors(err)
	return &graph.SubmissionCheckPayload{Report: report, UserErrors: faults}, err
}

func (r *mutationResolver) SubmissionResubmit(ctx context.Context, input submission.ResubmitInput) (*graph.SubmissionPayload, error) {
	return started(r.s.Submissions.Resubmit(ctx, input))
}

func (r *mutationResolver) SubmissionResubmitCheck(ctx context.Context, input submission.ResubmitInput, conversation *prompt.Conversation) (*graph.SubmissionCheckPayload, error) {
	report, endpoint, err := r.s.Submissions.CheckResubmit(ctx, input, conversation)
	faults, err := userErrors(err)
	return &graph.SubmissionCheckPayload{Report: report, EndpointReport: endpoint, UserErrors: faults}, err
}

func (r *mutationResolver) BlendCreate(ctx context.Context, input submission.BlendInput) (*graph.SubmissionPayload, error) {
	return started(r.s.Submissions.CreateBlend(ctx, input))
}

func (r *mutationResolver) EndpointCreate(ctx context.Context, input submission.EndpointInput) (*graph.SubmissionPayload, error) {
	return started(r.s.Submissions.CreateEndpoint(ctx, input))
}

func (r *mutationResolver) EndpointCheck(ctx context.Context, input submission.EndpointInput, conversation *prompt.Conversation) (*graph.SubmissionCheckPayload, error) {
	report, err := r.s.Submissions.CheckEndpoint(ctx, input, conversation)
	faults, err := userErrors(err)
	return &graph.SubmissionCheckPayload{EndpointReport: report, UserErrors: faults}, err
}
