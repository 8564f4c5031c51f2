package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/deployment"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// ownsEngines reports whether this process runs engines of its own while other processes deploy and
// tear down, which is the local runtime on a shared database.
func (s *Service) ownsEngines() bool {
	_, cluster := s.config.Runtime.(serving.Cluster)
	return s.db.Shared() && !cluster
}

func (s *Service) acquire(ctx context.Context, a *ent.Artifact) (serving.Engine, func(), error) {
	defer addEngineWait(ctx, time.Now())
	s.used.Store(a.ID, true)
	engine, release, err := s.config.Runtime.Acquire(ctx, s.Spec(a))
	if !s.ownsEngines() || !fault.Is(err, fault.Unavailable) {
		return engine, release, err
	}
	// The runtime refuses what it has stopped, but another process may have deployed that again.
	if again, _ := s.liveDeployments().Where(deployment.ArtifactID(a.ID)).Exist(viewer.System(ctx)); !again {
		return nil, nil, err
	}
	if err := s.Deploy(ctx, a, func(string) {}); err != nil {
		return nil, nil, err
	}
	return s.config.Runtime.Acquire(ctx, s.Spec(a))
}

// StopUndeployed stops this process's engines, and drops its caches, for deployments that another process has
// removed. Every process on a shared database calls it now and then.
func (s *Service) StopUndeployed(ctx context.Context) error {
	// A deployment exists before its engine is used, so the engines are listed first.
	var used []string
	for id := range s.used.Range {
		used = append(used, id.(string))
	}
	deployed, err := s.db.Read.Deployment.Query().Select(deployment.FieldArtifactID).Strings(viewer.System(ctx))
	if err != nil {
		return fmt.Errorf("list deployments: %w", err)
	}
	for _, id := range used {
		if slices.Contains(deployed, id) {
			continue
		}
		s.used.Delete(id)
		s.heads.Delete(id)
		if s.ownsEngines() {
			err = errors.Join(err, s.stopEngine(ctx, id))
		}
	}
	return err
}
