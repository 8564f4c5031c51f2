package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/deployment"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/id"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Released returns the artifacts whose last hold was the submission's, and which are not yet deleted.
func (s *Service) Released(ctx context.Context, submissionID string) ([]*ent.Artifact, error) {
	released, err := s.db.Read.Artifact.Query().Where(artifact.ReleasedBy(submissionID)).All(viewer.System(ctx))
	if err != nil {
		return nil, fmt.Errorf("find released artifacts: %w", err)
	}
	return released, nil
}

// Undeploy stops the artifact's engine and forgets its deployment.
func (s *Service) Undeploy(ctx context.Context, a *ent.Artifact) error {
	if err := s.stopEngine(ctx, a.ID); err != nil {
		return err
	}
	_, err := s.deleteDeployment(ctx, a)
	return err
}

func (s *Service) stopEngine(ctx context.Context, artifactID string) error {
	if s.config.Runtime == nil {
		return nil
	}
	if err := s.config.Runtime.Undeploy(ctx, ServiceName(artifactID)); err != nil {
		return fmt.Errorf("stop the engine of %s: %w", artifactID, err)
	}
	return nil
}

func (s *Service) deleteDeployment(ctx context.Context, a *ent.Artifact, only ...predicate.Deployment) (deleted bool, err error) {
	n, err := store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (int, error) {
		return tx.Deployment.Delete().Where(deployment.ArtifactID(a.ID)).Where(only...).Exec(ctx)
	})
	if err != nil {
		return false, fmt.Errorf("delete the deployment of %s: %w", a.ID, err)
	}
	return n > 0, nil
}

// Delete removes the files and the row of a released artifact that has been undeployed.
func (s *Service) Delete(ctx context.Context, a *ent.Artifact) error {
	// Another process may have undeployed it, which stopped only that one's engine.
	if s.ownsEngines() {
		if err := s.stopEngine(ctx, a.ID); err != nil {
			return err
		}
	}
	if err := s.config.Blobs.Delete(ctx, a.ID); err != nil {
		return fmt.Errorf("delete the files of %s: %w", a.ID, err)
	}
	s.heads.Delete(a.ID)
	s.used.Delete(a.ID)
	_, err := store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (int, error) {
		return tx.Artifact.Delete().Where(artifact.ID(a.ID)).Exec(ctx)
	})
	if err != nil {
		return fmt.Errorf("delete the row of %s: %w", a.ID, err)
	}
	return nil
}

// StopUnused stops the engines that only failed submissions and idle learned rewards hold. Their artifacts stay.
func (s *Service) StopUnused(ctx context.Context) error {
	if s.config.Runtime == nil {
		return nil
	}
	ctx = viewer.System(ctx)
	wanted := artifact.Or(artifact.HasHoldsWith(hold.HasSubmissionWith(submission.StatusNEQ(submission.StatusFAILED))), pinned())
	unused, err := s.db.Read.Artifact.Query().Where(artifact.KeyNotNil(), artifact.HasDeployment(), artifact.Not(wanted)).All(ctx)
	if err != nil {
		return fmt.Errorf("find unused engines: %w", err)
	}
	for _, a := range unused {
		if err := s.stopEngine(ctx, a.ID); err != nil {
			return err
		}
		deleted, err := s.deleteDeployment(ctx, a, deployment.HasArtifactWith(artifact.Not(wanted)))
		if err != nil {
			return err
		}
		if deleted {
			continue
		}
		if err := s.restore(ctx, a, wanted); err != nil {
			return fmt.Errorf("restart the engine of %s: %w", a.ID, err)
		}
	}
	return nil
}

// restore starts an engine again that a new submission came to want while it was being stopped.
func (s *Service) restore(ctx context.Context, a *ent.Artifact, wanted predicate.Artifact) error {
	needed, err := s.db.Read.Artifact.Query().Where(artifact.ID(a.ID), artifact.HasDeployment(), wanted).Exist(ctx)
	if err != nil || !needed {
		return err
	}
	return s.Deploy(ctx, a, func(string) {})
}

// Sweep removes what no run will: unused engines, and released artifacts that no teardown is at work on.
// It also deploys vendor builds, which may have been made before the server had that vendor's cards.
func (s *Service) Sweep(ctx context.Context) error {
	return errors.Join(s.StopUnused(ctx), s.deleteAbandoned(viewer.System(ctx)), s.deployBuilds(viewer.System(ctx)))
}

func (s *Service) deleteAbandoned(ctx context.Context) error {
	if err := s.releaseUnheld(ctx); err != nil {
		return err
	}
	released, err := s.db.Read.Artifact.Query().Where(artifact.KeyIsNil()).All(ctx)
	if err != nil {
		return fmt.Errorf("find abandoned artifacts: %w", err)
	}
	for _, a := range released {
		attended, err := s.db.Read.PipelineRun.Query().
			Where(pipelinerun.SubmissionID(a.ReleasedBy), pipelinerun.KindEQ(pipelinerun.KindTEARDOWN), run.Unfinished()).Exist(ctx)
		if err != nil {
			return fmt.Errorf("find the teardown of %s: %w", a.ID, err)
		}
		if attended {
			continue
		}
		if err := s.Undeploy(ctx, a); err != nil {
			return err
		}
		if err := s.Delete(ctx, a); err != nil {
			return err
		}
	}
	return nil
}

// DeleteStrayFiles removes the files of artifacts that are gone, and the cached bases that none needs.
func (s *Service) DeleteStrayFiles(ctx context.Context) error {
	// A row exists before its first file, so the files are listed first.
	keys, err := s.config.Blobs.List(ctx, "")
	if err != nil {
		return fmt.Errorf("list the artifact store: %w", err)
	}
	known, err := s.db.Read.Artifact.Query().IDs(viewer.System(ctx))
	if err != nil {
		return fmt.Errorf("list artifacts: %w", err)
	}
	for _, key := range keys {
		folder, _, inFolder := strings.Cut(key, "/")
		if inFolder && id.Prefix(folder) == "art" && !slices.Contains(known, folder) {
			err = errors.Join(err, s.config.Blobs.Delete(ctx, folder))
		}
	}
	return errors.Join(err, s.pruneBases(ctx))
}
