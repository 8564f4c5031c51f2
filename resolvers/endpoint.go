package resolvers

import (
	"context"

	"github.com/tiltyard/tiltyard/graph"
)

func (r *mutationResolver) EndpointUpdate(ctx context.Context, input graph.EndpointUpdateInput) (*graph.SubmissionPayload, error) {
	return started(r.s.Submissions.UpdateEndpoint(ctx, input.Submission, input.URL, input.APIKey))
}
