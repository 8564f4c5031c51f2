package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/deployment"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// A build for this runtime's vendor answers in place of its submission's model once it has a deployment.
// No hold changes for that, so the model answers again when the server moves to other cards.

const (
	// buildStartTimeout is how long one sweep waits for a build's engine. The engine goes on loading after it.
	buildStartTimeout = 30 * time.Second
	// buildPause keeps a build that cannot load from unloading other engines at every sweep.
	buildPause = 10 * time.Minute
)

// ServesBuildsOf reports whether this server's runtime serves the vendor builds of that quantization.
func (s *Service) ServesBuildsOf(scheme quant.Scheme) bool {
	return s.config.VendorScheme != "" && scheme == s.config.VendorScheme
}

// vendorBuilds matches the holds on finished builds for this runtime's vendor.
func (s *Service) vendorBuilds(which predicate.Artifact) predicate.Hold {
	return hold.And(hold.RoleEQ(hold.RoleBUILD),
		hold.HasArtifactWith(artifact.Quantization(string(s.config.VendorScheme)), artifact.StatusEQ(artifact.StatusREADY), which))
}

// PreferBuilds points each MODEL hold at the build that answers in its place, if there is one. It changes
// only the values that it is given.
func (s *Service) PreferBuilds(ctx context.Context, holds []*ent.Hold) error {
	if s.config.VendorScheme == "" || len(holds) == 0 {
		return nil
	}
	query := s.db.Read.Hold.Query().Where(s.vendorBuilds(artifact.HasDeployment()))
	if !slices.ContainsFunc(holds, func(h *ent.Hold) bool { return h.SubmissionID != holds[0].SubmissionID }) {
		query.Where(hold.SubmissionID(holds[0].SubmissionID))
	}
	builds, err := query.WithArtifact().Order(hold.ByID()).All(viewer.System(ctx))
	if err != nil {
		return fmt.Errorf("find vendor builds: %w", err)
	}
	newest := map[[2]string]*ent.Artifact{}
	for _, h := range builds {
		newest[[2]string{h.SubmissionID, h.SpeakerID}] = h.Edges.Artifact
	}
	for _, h := range holds {
		if build := newest[[2]string{h.SubmissionID, h.SpeakerID}]; build != nil && h.Role == hold.RoleMODEL {
			h.ArtifactID, h.Edges.Artifact = build.ID, build
		}
	}
	return nil
}

// Served is Held for the artifacts whose engines answer here.
func (s *Service) Served(ctx context.Context, submissionID string, which predicate.Hold) ([]*ent.Artifact, error) {
	holds, err := s.db.Read.Hold.Query().Where(hold.SubmissionID(submissionID), which).WithArtifact().Order(hold.ByArtifactID()).All(viewer.System(ctx))
	if err != nil {
		return nil, fmt.Errorf("find held artifacts: %w", err)
	}
	if err := s.PreferBuilds(ctx, holds); err != nil {
		return nil, err
	}
	var served []*ent.Artifact
	for _, h := range holds {
		if !slices.ContainsFunc(served, func(a *ent.Artifact) bool { return a.ID == h.ArtifactID }) {
			served = append(served, h.Edges.Artifact)
		}
	}
	return served, nil
}

// benched returns the ids of the artifacts that are held but answer for nobody: models in whose place a
// build answers, and builds for other cards. A cluster gives them no pod.
func (s *Service) benched(ctx context.Context) (map[string]bool, error) {
	holds, err := s.db.Read.Hold.Query().All(viewer.System(ctx))
	if err != nil {
		return nil, fmt.Errorf("list holds: %w", err)
	}
	benched := map[string]bool{}
	for _, h := range holds {
		benched[h.ArtifactID] = true
	}
	if err := s.PreferBuilds(ctx, holds); err != nil {
		return nil, err
	}
	for _, h := range holds {
		if h.Role != hold.RoleBUILD {
			delete(benched, h.ArtifactID)
		}
	}
	return benched, nil
}

// deployBuilds gives a deployment to each build for this runtime's vendor whose model has one.
func (s *Service) deployBuilds(ctx context.Context) error {
	if s.config.VendorScheme == "" {
		return nil
	}
	builds, err := s.db.Read.Hold.Query().WithArtifact().
		Where(s.vendorBuilds(artifact.Not(artifact.HasDeployment())), hold.HasSubmissionWith(submission.StatusNEQ(submission.StatusFAILED))).All(ctx)
	if err != nil {
		return fmt.Errorf("find vendor builds to deploy: %w", err)
	}
	for _, h := range builds {
		if failed, known := s.failedBuilds.Load(h.ArtifactID); known && time.Since(failed.(time.Time)) < buildPause {
			continue
		}
		err := s.deployBuild(ctx, h)
		if f := fault.As(err); f != nil {
			s.failedBuilds.Store(h.ArtifactID, time.Now())
			slog.WarnContext(ctx, "a vendor build cannot be served, so its model goes on answering", "artifact", h.ArtifactID, "error", f)
		} else if err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("deploy the vendor build %s: %w", h.ArtifactID, err)
		}
	}
	return nil
}

func (s *Service) deployBuild(ctx context.Context, h *ent.Hold) error {
	ofModel, err := s.db.Read.Deployment.Query().Where(deployment.HasArtifactWith(
		artifact.HasHoldsWith(hold.SubmissionID(h.SubmissionID), hold.SpeakerID(h.SpeakerID), hold.RoleEQ(hold.RoleMODEL)))).First(ctx)
	if err != nil {
		return ent.MaskNotFound(err)
	}
	spec := s.Spec(h.Edges.Artifact)
	spec.Replicas = replicasOf(ofModel)
	manifest, err := s.config.Runtime.Render(ctx, spec)
	if err != nil {
		return err
	}
	// On one machine the model answers until the build has loaded. In a cluster it may hold the only card.
	_, inCluster := s.config.Runtime.(serving.Cluster)
	if !inCluster {
		starting, cancel := context.WithTimeout(ctx, buildStartTimeout)
		defer cancel()
		if err := s.config.Runtime.Deploy(starting, spec, func(string) {}); err != nil {
			return err
		}
	}
	held, err := saveBuildDeployment(ctx, s.db, h.ArtifactID, manifest, spec.Replicas)
	switch {
	case err != nil:
		return err
	case !held:
		return s.stopEngine(ctx, h.ArtifactID)
	}
	s.used.Store(h.ArtifactID, true)
	return s.ReconcileCluster(ctx)
}

// saveBuildDeployment stores nothing if a teardown has passed.
func saveBuildDeployment(ctx context.Context, db *store.DB, artifactID, manifest string, replicas serving.Replicas) (held bool, err error) {
	return store.Transact(ctx, db, func(ctx context.Context, tx *store.Tx) (bool, error) {
		held, err := tx.Artifact.Query().Where(artifact.ID(artifactID), artifact.KeyNotNil()).Exist(ctx)
		if err != nil || !held {
			return false, err
		}
		return true, tx.Deployment.Create().SetArtifactID(artifactID).SetManifest(manifest).SetMinReplicas(replicas.Least).SetMaxReplicas(replicas.Most).
			OnConflictColumns(deployment.FieldArtifactID).UpdateManifest().Exec(ctx)
	})
}
