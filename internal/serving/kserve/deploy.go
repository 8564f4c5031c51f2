package kserve

import (
	"context"
	"time"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/serving"
)

const (
	// stopTimeout is well above the 30 seconds that a pod gets to stop.
	stopTimeout = 5 * time.Minute
	// staleFor is how long a failure is put down to the description that an update has replaced.
	// KServe's status does not say which one it speaks of. Where the pods can be read, they do.
	staleFor = 30 * time.Second
)

// Deploy implements serving.Runtime. If ctx ends, the service stays.
func (r *Runtime) Deploy(ctx context.Context, spec serving.Spec, waiting func(reason string)) error {
	before, err := r.get(ctx, spec.Name)
	if err != nil {
		return err
	}
	if before != nil && before.deleting() {
		waiting("Waiting for the engine's earlier service to go.")
		if err := r.awaitGone(ctx, before); err != nil {
			return err
		}
	}
	s, err := r.apply(ctx, spec)
	if err != nil {
		return err
	}
	var trustFailuresAt time.Time
	if before != nil && before.Metadata.UID == s.Metadata.UID && before.Metadata.Generation != s.Metadata.Generation {
		trustFailuresAt = time.Now().Add(staleFor)
	}
	_, err = r.awaitReady(ctx, spec, s, trustFailuresAt, waiting)
	return err
}

// awaitReady ends with a real request, since Ready can be wrong.
func (r *Runtime) awaitReady(ctx context.Context, spec serving.Spec, s *service, trustFailuresAt time.Time, waiting func(string)) (*serving.Client, error) {
	deadline, said := time.Now().Add(r.cfg.StartTimeout), ""
	for {
		var unanswered error
		if s.ready() {
			client, err := r.connect(ctx, spec, s)
			if err == nil {
				return client, nil
			}
			unanswered = err
		}
		pods := r.podsOf(ctx, s)
		fromPods := pods.err == nil && !s.invalid()
		if failure := r.failure(s, pods); failure != nil && (fromPods || time.Now().After(trustFailuresAt)) {
			return nil, failure
		}
		reason := waitingFor(s, pods)
		if time.Now().After(deadline) {
			return nil, fault.New(fault.Timeout, "The engine was not ready after %s. %s", r.cfg.StartTimeout, reason).
				WithHint("The operator can check the service's pods, and whether the cluster has room for them.").WithCause(unanswered)
		}
		if reason != said {
			said = reason
			waiting(reason)
		}

		var err error
		if s, err = r.next(ctx, s); err != nil {
			return nil, err
		}
		if s == nil || s.deleting() {
			return nil, undeployed()
		}
	}
}

// next returns the service as it is after its next change. It sits out an API server that is away.
func (r *Runtime) next(ctx context.Context, s *service) (*service, error) {
	if err := r.awaitChange(ctx, s); err != nil {
		return nil, err
	}
	now, err := r.get(ctx, s.Metadata.Name)
	if fault.Is(err, fault.Unavailable) {
		return s, nil
	}
	return now, err
}

// Undeploy implements serving.Runtime. It leaves a service that lacks our labels alone.
func (r *Runtime) Undeploy(ctx context.Context, name string) error {
	defer r.forget(func(other string) bool { return other == name })
	s, err := r.get(ctx, name)
	if err != nil && !fault.Is(err, fault.Conflict) {
		return err
	}
	if s != nil {
		if err := r.remove(ctx, s); err != nil {
			return err
		}
		if err := r.awaitGone(ctx, s); err != nil {
			return err
		}
	}
	_, err = r.patchKeys(ctx, map[string][]byte{name: nil})
	return clusterFault(ctx, err)
}

func (r *Runtime) awaitGone(ctx context.Context, s *service) (err error) {
	deadline, uid := time.Now().Add(stopTimeout), s.Metadata.UID
	for s != nil && s.Metadata.UID == uid {
		if time.Now().After(deadline) {
			return fault.New(fault.Timeout, "The cluster has not removed the engine's service after %s.", stopTimeout).
				WithHint("The operator can check its pods and finalizers.").Retry(0)
		}
		if s, err = r.next(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func undeployed() error {
	return fault.New(fault.Unavailable, "The engine's service has been deleted.").Retry(0)
}
