package resolvers

import (
	"context"
	"errors"

	"entgo.io/contrib/entgql"
	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/deployment"
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/local"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func (r *artifactResolver) Bytes(ctx context.Context, obj *ent.Artifact) (int64, error) {
	return obj.Weights.Size, nil
}

func (r *artifactResolver) Sha256(ctx context.Context, obj *ent.Artifact) (*string, error) {
	if obj.Weights.SHA256 == "" {
		return nil, nil
	}
	return &obj.Weights.SHA256, nil
}

func (r *artifactResolver) Holders(ctx context.Context, obj *ent.Artifact) (*fleet.Holders, error) {
	return r.s.Fleet.Holders(ctx, obj)
}

func (r *deploymentResolver) Status(ctx context.Context, obj *ent.Deployment) (*serving.Status, error) {
	status, err := r.s.Fleet.Status(ctx, obj.ArtifactID)
	return &status, err
}

func (r *deviceResolver) Vendor(ctx context.Context, obj *local.DeviceUse) (*submission.Vendor, error) {
	if obj.Vendor == "" {
		return nil, nil
	}
	return new(submission.Vendor(obj.Vendor)), nil
}

func (r *deviceEngineResolver) Deployment(ctx context.Context, obj *local.EngineUse) (*ent.Deployment, error) {
	return orNull(r.s.DB.Read.Deployment.Query().Where(deployment.ArtifactID(fleet.ArtifactID(obj.Name))).Only(ctx))
}

func (r *queryResolver) Devices(ctx context.Context) ([]*local.DeviceUse, error) {
	if err := viewer.Require(ctx); err != nil || r.s.Devices == nil {
		return nil, err
	}
	var devices []*local.DeviceUse
	for _, d := range r.s.Devices(ctx) {
		devices = append(devices, &d)
	}
	return devices, nil
}

func (r *queryResolver) Deployments(ctx context.Context, first *int, after *entgql.Cursor[string], last *int, before *entgql.Cursor[string]) (*ent.DeploymentConnection, error) {
	first, err := r.pageSize(first, last, after, before)
	if err := errors.Join(viewer.Require(ctx), err); err != nil {
		return nil, err
	}
	return r.s.DB.Read.Deployment.Query().Paginate(ctx, after, first, before, last)
}

func (r *Resolver) Artifact() graph.ArtifactResolver { return &artifactResolver{r} }

func (r *Resolver) Deployment() graph.DeploymentResolver { return &deploymentResolver{r} }

func (r *Resolver) Device() graph.DeviceResolver { return &deviceResolver{r} }

func (r *Resolver) DeviceEngine() graph.DeviceEngineResolver { return &deviceEngineResolver{r} }

type (
	artifactResolver     struct{ *Resolver }
	deploymentResolver   struct{ *Resolver }
	deviceResolver       struct{ *Resolver }
	deviceEngineResolver struct{ *Resolver }
)
