package kserve

import (
	"context"
	"encoding/json"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/serving"
)

const (
	operatorHint = "The server's log has the cause, for the operator."
	// lookAgain bounds a wait for a change. It paces the first request to an engine and the looks at its pods, and covers a watch that fails.
	lookAgain = 2 * time.Second
)

// get returns nil for a service that does not exist, and a fault.Conflict for one that is another's.
func (r *Runtime) get(ctx context.Context, name string) (*service, error) {
	u, err := r.services.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, clusterFault(ctx, err)
	}
	if labels := u.GetLabels(); labels[managerLabel] != manager || labels[installationLabel] != r.cfg.Installation {
		return nil, fault.New(fault.Conflict, "The cluster has a service %s that lacks this installation's labels.", name).
			WithHint("The operator can delete it or put the labels back.")
	}
	return parse(u)
}

// Apply implements serving.Cluster.
func (r *Runtime) Apply(ctx context.Context, spec serving.Spec) error {
	_, err := r.get(ctx, spec.Name)
	if err == nil {
		_, err = r.apply(ctx, spec)
	}
	return err
}

// apply creates the service or takes back every field of it that the manifest sets.
func (r *Runtime) apply(ctx context.Context, spec serving.Spec) (*service, error) {
	manifest, err := r.manifest(spec)
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(manifest)
	if err != nil {
		return nil, err
	}
	if _, err := r.patchKeys(ctx, map[string][]byte{spec.Name: []byte(r.key(spec.Name))}); err != nil {
		return nil, clusterFault(ctx, err)
	}
	u, err := r.services.Patch(ctx, spec.Name, types.ApplyPatchType, body, metav1.PatchOptions{
		FieldManager: manager, Force: new(true), FieldValidation: metav1.FieldValidationStrict,
	})
	if err != nil {
		return nil, clusterFault(ctx, err)
	}
	return parse(u)
}

// remove deletes this very service and no successor. The object lingers until its pods are gone.
func (r *Runtime) remove(ctx context.Context, s *service) error {
	err := r.services.Delete(ctx, s.Metadata.Name, metav1.DeleteOptions{
		PropagationPolicy: new(metav1.DeletePropagationForeground), Preconditions: &metav1.Preconditions{UID: &s.Metadata.UID},
	})
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return clusterFault(ctx, err)
}

// awaitChange returns when the service has changed since it was read, or after a short while.
func (r *Runtime) awaitChange(ctx context.Context, s *service) error {
	short, cancel := context.WithTimeout(ctx, lookAgain)
	defer cancel()
	changes, err := r.services.Watch(short, metav1.ListOptions{
		FieldSelector: "metadata.name=" + s.Metadata.Name, ResourceVersion: s.Metadata.ResourceVersion,
	})
	if err == nil {
		defer changes.Stop()
		if event, ok := <-changes.ResultChan(); ok && event.Type != watch.Error {
			return nil
		}
	}
	<-short.Done()
	return ctx.Err()
}

// clusterFault hides an error of the API server, which may name addresses and accounts. It keeps nil.
func clusterFault(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsNotFound(err):
		return fault.New(fault.EngineFailed, "The cluster refused the request (%s).", apierrors.ReasonForError(err)).WithHint(operatorHint).WithCause(err)
	}
	return fault.New(fault.Unavailable, "The cluster's API server is not answering.").WithCause(err).Retry(0)
}
