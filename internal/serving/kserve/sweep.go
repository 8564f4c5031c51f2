package kserve

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tiltyard/tiltyard/internal/serving"
)

// Sweep implements serving.Cluster. It sees only services with this installation's labels, and
// leaves the fields that a manifest does not set as others have made them.
func (r *Runtime) Sweep(ctx context.Context, wanted func(context.Context) ([]serving.Spec, error)) error {
	applied, err := r.sweepOnce(ctx, wanted)
	if err != nil || !applied {
		return err
	}
	// A service that was torn down after wanted had answered has now come back, and would hold its card until the next sweep.
	_, err = r.sweepOnce(ctx, wanted)
	return err
}

func (r *Runtime) sweepOnce(ctx context.Context, wanted func(context.Context) ([]serving.Spec, error)) (applied bool, err error) {
	services, err := r.list(ctx)
	if err != nil {
		return false, err
	}
	keys, err := r.patchKeys(ctx, nil)
	if err != nil {
		return false, clusterFault(ctx, err)
	}
	specs, err := wanted(ctx)
	if err != nil {
		return false, err
	}

	for _, spec := range specs {
		changed, reconcileErr := r.reconcile(ctx, spec, services[spec.Name], string(keys[spec.Name]))
		applied, err = applied || changed, errors.Join(err, reconcileErr)
		delete(services, spec.Name)
		delete(keys, spec.Name)
	}
	for name, s := range services {
		if !s.deleting() {
			r.cfg.Logger.InfoContext(ctx, "removing a service that no deployment needs", "service", name)
			err = errors.Join(err, r.remove(ctx, s))
		}
	}
	if len(keys) > 0 {
		for name := range keys {
			keys[name] = nil
		}
		_, patchErr := r.patchKeys(ctx, keys)
		err = errors.Join(err, clusterFault(ctx, patchErr))
	}
	return applied, err
}

func (r *Runtime) list(ctx context.Context) (map[string]*service, error) {
	found, err := r.services.List(ctx, metav1.ListOptions{
		LabelSelector: fmt.Sprintf("%s=%s,%s=%s", managerLabel, manager, installationLabel, r.cfg.Installation),
	})
	if err != nil {
		return nil, clusterFault(ctx, err)
	}
	services := map[string]*service{}
	for _, u := range found.Items {
		if services[u.GetName()], err = parse(&u); err != nil {
			return nil, err
		}
	}
	return services, nil
}

func (r *Runtime) reconcile(ctx context.Context, spec serving.Spec, s *service, key string) (applied bool, err error) {
	manifest, err := r.manifest(spec)
	if err != nil {
		return false, fmt.Errorf("%s: %w", spec.Name, err)
	}
	if s != nil && (s.deleting() || key == r.key(spec.Name) && within(manifest, s.Raw)) {
		return false, nil
	}
	r.cfg.Logger.InfoContext(ctx, "reconciling a service", "service", spec.Name, "missing", s == nil)
	return true, r.Apply(ctx, spec)
}

// within reports whether have holds all of want. It may hold more fields, as KServe adds defaults.
func within(want, have any) bool {
	switch want := want.(type) {
	case object:
		have, _ := have.(object)
		for key, value := range want {
			if !within(value, have[key]) {
				return false
			}
		}
		return true
	case list:
		have, _ := have.(list)
		return slices.EqualFunc(want, have, within)
	}
	return want == have
}
