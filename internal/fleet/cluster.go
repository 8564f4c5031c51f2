package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/deployment"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// MaxReplicas is the most copies of one engine that an admin can ask for.
const MaxReplicas = 256

// Scale sets the least and most replicas of a deployment.
func (s *Service) Scale(ctx context.Context, deploymentID string, replicas serving.Replicas) (*ent.Deployment, error) {
	if err := viewer.Require(ctx, viewer.Admin); err != nil {
		return nil, err
	}
	cluster, _ := s.config.Runtime.(serving.Cluster)
	missing := fault.New(fault.NotFound, "There is no deployment %.40q.", deploymentID).At("deployment")
	d, err := s.liveDeployments().Where(deployment.ID(deploymentID)).Only(ctx)
	if ent.IsNotFound(err) {
		err = missing
	}
	if err := errors.Join(err, checkReplicas(replicas, cluster != nil)); err != nil {
		return nil, err
	}

	spec := s.Spec(d.Edges.Artifact)
	spec.Replicas = replicas
	manifest, err := cluster.Render(ctx, spec)
	if err != nil {
		return nil, fmt.Errorf("render %s: %w", spec.Name, err)
	}
	err = s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.Deployment.UpdateOneID(d.ID).SetMinReplicas(replicas.Least).SetMaxReplicas(replicas.Most).SetManifest(manifest).Exec(ctx)
	})
	if ent.IsNotFound(err) {
		return nil, missing
	}
	if err != nil {
		return nil, fmt.Errorf("save the replicas of %s: %w", spec.Name, err)
	}
	if err := cluster.Apply(ctx, spec); err != nil {
		slog.WarnContext(ctx, "the cluster has not taken the new replicas; the sweep tries again", "service", spec.Name, "error", err)
	}
	return s.db.Read.Deployment.Get(ctx, d.ID)
}

func checkReplicas(r serving.Replicas, inCluster bool) (err error) {
	if !inCluster {
		err = fault.New(fault.InvalidState, "This server's runtime has one copy of each engine.").WithHint("Replicas need --runtime kserve.")
	}
	if r.Least < 1 || r.Least > MaxReplicas {
		err = errors.Join(err, fault.New(fault.OutOfRange, "minReplicas must be from 1 to %d.", MaxReplicas).At("minReplicas"))
	}
	if r.Most < max(1, r.Least) || r.Most > MaxReplicas {
		err = errors.Join(err, fault.New(fault.OutOfRange, "maxReplicas must be from minReplicas to %d.", MaxReplicas).At("maxReplicas"))
	}
	return err
}

// ReconcileCluster makes a cluster run the deployments as they are stored, and no other engine of ours.
func (s *Service) ReconcileCluster(ctx context.Context) error {
	cluster, ok := s.config.Runtime.(serving.Cluster)
	if !ok {
		return nil
	}
	return cluster.Sweep(ctx, func(ctx context.Context) ([]serving.Spec, error) {
		// In the other order, a teardown between the two would leave a deployment that is live and not benched.
		benched, err := s.benched(ctx)
		if err != nil {
			return nil, err
		}
		deployments, err := s.liveDeployments().All(viewer.System(ctx))
		if err != nil {
			return nil, fmt.Errorf("list deployments: %w", err)
		}
		deployments = slices.DeleteFunc(deployments, func(d *ent.Deployment) bool { return benched[d.ArtifactID] })
		specs := make([]serving.Spec, len(deployments))
		for i, d := range deployments {
			specs[i] = s.Spec(d.Edges.Artifact)
			specs[i].Replicas = replicasOf(d)
		}
		return specs, nil
	})
}

func (s *Service) liveDeployments() *ent.DeploymentQuery {
	return s.db.Read.Deployment.Query().Where(deployment.HasArtifactWith(artifact.StatusEQ(artifact.StatusREADY))).WithArtifact()
}

// scaledSpec is Spec with the replicas that an admin has set, so that a second submission of the same
// artifact does not undo them.
func (s *Service) scaledSpec(ctx context.Context, a *ent.Artifact) (serving.Spec, error) {
	spec := s.Spec(a)
	d, err := s.db.Read.Deployment.Query().Where(deployment.ArtifactID(a.ID)).Only(viewer.System(ctx))
	if ent.IsNotFound(err) {
		return spec, nil
	}
	if err != nil {
		return spec, fmt.Errorf("read the replicas of %s: %w", spec.Name, err)
	}
	spec.Replicas = replicasOf(d)
	return spec, nil
}

func replicasOf(d *ent.Deployment) serving.Replicas {
	return serving.Replicas{Least: d.MinReplicas, Most: d.MaxReplicas}
}
