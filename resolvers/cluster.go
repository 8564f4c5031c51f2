package resolvers

import (
	"context"

	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/serving"
)

func (r *mutationResolver) DeploymentScale(ctx context.Context, input graph.DeploymentScaleInput) (*graph.DeploymentScalePayload, error) {
	d, err := r.s.Fleet.Scale(ctx, input.Deployment, serving.Replicas{Least: input.MinReplicas, Most: input.MaxReplicas})
	faults, err := userErrors(err)
	return &graph.DeploymentScalePayload{Deployment: d, UserErrors: faults}, err
}
