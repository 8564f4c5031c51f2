package fleet

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/deployment"
	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// ServiceName is the runtime's name for an artifact's engine: a DNS label of 30 characters.
func ServiceName(artifactID string) string { return strings.ReplaceAll(artifactID, "_", "-") }

// ArtifactID is the inverse of ServiceName.
func ArtifactID(serviceName string) string { return strings.ReplaceAll(serviceName, "-", "_") }

// Spec describes an artifact's engine under the operator's present limits.
func (s *Service) Spec(a *ent.Artifact) serving.Spec {
	return s.spec(ServiceName(a.ID), a.Info, a.Weights)
}

func (s *Service) spec(name string, info model.Info, weights blob.Object) serving.Spec {
	return serving.Spec{
		Name: name, Weights: weights, Model: info, Sequences: s.config.Sequences,
		ContextTokens: min(s.config.ContextTokens, s.config.Sequences*info.ContextTokens),
	}
}

// Render returns the description of the artifact's service.
func (s *Service) Render(ctx context.Context, a *ent.Artifact) (string, error) {
	if s.config.Runtime == nil {
		return "", errNoRuntime()
	}
	spec, err := s.scaledSpec(ctx, a)
	if err != nil {
		return "", err
	}
	return s.config.Runtime.Render(ctx, spec)
}

// SaveDeployment stores what Render returned.
func SaveDeployment(ctx context.Context, tx *store.Tx, a *ent.Artifact, manifest string) error {
	err := tx.Deployment.Create().SetArtifactID(a.ID).SetManifest(manifest).
		OnConflictColumns(deployment.FieldArtifactID).UpdateManifest().Exec(ctx)
	if err != nil {
		return fmt.Errorf("save the deployment of %s: %w", a.ID, err)
	}
	return nil
}

// Deploy starts the artifact's engine, unless it runs, and waits until it is ready.
func (s *Service) Deploy(ctx context.Context, a *ent.Artifact, waiting func(reason string)) error {
	if s.config.Runtime == nil {
		return errNoRuntime()
	}
	spec, err := s.scaledSpec(ctx, a)
	if err != nil {
		return err
	}
	s.used.Store(a.ID, true)
	if err := s.config.Runtime.Deploy(ctx, spec, waiting); err != nil {
		return fmt.Errorf("deploy %s: %w", spec.Name, err)
	}
	return nil
}

// WriteFunc runs a transaction for a run, unless that has ended or changed hands.
type WriteFunc func(context.Context, func(context.Context, *store.Tx) error) error

// DeployOrDiscard is Deploy for a run, whose transactions go through write. If the artifact's files turn
// out damaged, it stops the engine and marks the artifact as unbuilt, for the next attempt to build again.
func (s *Service) DeployOrDiscard(ctx context.Context, a *ent.Artifact, waiting func(reason string), write WriteFunc) error {
	deployErr := s.Deploy(ctx, a, waiting)
	if !fault.Is(deployErr, fault.ArtifactCorrupt) {
		return deployErr
	}
	if err := s.Undeploy(ctx, a); err != nil {
		return err
	}
	err := write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.Artifact.Update().Where(artifact.ID(a.ID), artifact.StatusEQ(artifact.StatusREADY)).SetStatus(artifact.StatusPENDING).Exec(ctx)
	})
	if err != nil {
		return fmt.Errorf("discard %s: %w", a.ID, err)
	}
	return deployErr
}

// Use runs fn with the artifact's engine, which is woken if need be. fn must not wait for another engine.
func (s *Service) Use(ctx context.Context, a *ent.Artifact, fn func(serving.Engine) error) error {
	if s.config.Runtime == nil {
		return errNoRuntime()
	}
	engine, release, acquireErr := s.acquire(ctx, a)
	if acquireErr != nil {
		release = func() {}
	}
	// A teardown may have passed since the caller read the artifact, and then this call has brought
	// back an engine that nobody else will stop.
	cleanup := viewer.System(context.WithoutCancel(ctx))
	held, err := s.db.Read.Artifact.Query().Where(artifact.ID(a.ID), artifact.KeyNotNil()).Exist(cleanup)
	if err == nil && !held {
		release()
		return errors.Join(fault.New(fault.InvalidState, "The model has just been torn down."), s.Undeploy(cleanup, a))
	}
	defer release()
	if err := errors.Join(acquireErr, err); err != nil {
		return fmt.Errorf("acquire the engine of %s: %w", a.ID, err)
	}
	engine, err = s.withTekken(ctx, a, engine)
	if err != nil {
		return fmt.Errorf("load the tokenizer of %s: %w", a.ID, err)
	}
	return fn(engine)
}

// Status reports the health of an artifact's engine.
func (s *Service) Status(ctx context.Context, artifactID string) (serving.Status, error) {
	if s.config.Runtime == nil {
		return serving.Status{Health: serving.Unhealthy, Detail: "This server runs no models of its own."}, nil
	}
	return s.config.Runtime.Status(ctx, ServiceName(artifactID))
}
