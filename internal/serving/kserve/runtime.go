// Package kserve runs engines as KServe InferenceServices. The cluster holds all state, so any
// replica of the server can carry on what another began.
package kserve

import (
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tiltyard/tiltyard/internal/serving"
)

// requestTimeout limits each request to the API server, and so also the life of a watch.
const requestTimeout = 30 * time.Second

// Resource is KServe's InferenceService.
var Resource = schema.GroupVersionResource{Group: "serving.kserve.io", Version: "v1beta1", Resource: "inferenceservices"}

// Runtime implements serving.Cluster.
type Runtime struct {
	cfg      Config
	services dynamic.ResourceInterface
	secrets  dynamic.ResourceInterface
	pods     dynamic.ResourceInterface

	mu     sync.Mutex
	routes map[string]*route
}

var _ serving.Cluster = (*Runtime)(nil)

// New connects to the cluster, and checks that KServe, the rights and the Secret for keys are there.
func New(ctx context.Context, cfg Config) (*Runtime, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	client, err := connect(cfg.Kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("find the Kubernetes cluster: %w", err)
	}
	r := &Runtime{
		cfg: cfg, routes: map[string]*route{},
		services: client.Resource(Resource).Namespace(cfg.Namespace),
		secrets:  client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "secrets"}).Namespace(cfg.Namespace),
		pods:     client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "pods"}).Namespace(cfg.Namespace),
	}
	if _, err := r.services.List(ctx, metav1.ListOptions{Limit: 1}); apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("the cluster does not know InferenceServices; install KServe first: %w", err)
	} else if err != nil {
		return nil, fmt.Errorf("list the InferenceServices in %s: %w", cfg.Namespace, err)
	}
	if _, err := r.patchKeys(ctx, nil); err != nil {
		return nil, fmt.Errorf("the Secret %s/%s must exist and be open to patches, as in deploy/kubernetes: %w", cfg.Namespace, r.keysSecret(), err)
	}
	if _, err := r.pods.List(ctx, metav1.ListOptions{Limit: 1}); apierrors.IsForbidden(err) {
		cfg.Logger.WarnContext(ctx, "the server may not list the engines' pods, so a crashed engine shows only after ten minutes; "+
			"apply deploy/kubernetes/rbac.yaml again", "namespace", cfg.Namespace)
	}
	return r, nil
}

func connect(kubeconfig string) (*dynamic.DynamicClient, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.UserAgent, config.Timeout, config.QPS, config.Burst = "tiltyard", requestTimeout, 50, 100
	return dynamic.NewForConfig(config)
}

// Close drops the connections to engines. The engines go on running.
func (r *Runtime) Close() { r.forget(func(string) bool { return true }) }

// Status implements serving.Runtime.
func (r *Runtime) Status(ctx context.Context, name string) (serving.Status, error) {
	s, err := r.get(ctx, name)
	if err != nil {
		return serving.Status{}, err
	}
	if s == nil || s.deleting() {
		return serving.Status{Health: serving.Asleep}, nil
	}
	pods := r.podsOf(ctx, s)
	status := serving.Status{Health: serving.Starting, Detail: waitingFor(s, pods), Restarts: pods.restarts()}
	switch failed := r.failure(s, pods); {
	case s.ready():
		status.Health, status.Detail, status.Hardware = serving.Ready, "", r.hardware(s)
	case failed != nil:
		status.Health, status.Detail = serving.Unhealthy, failed.Message
	case time.Since(s.since()) > r.cfg.StartTimeout:
		status.Health = serving.Unhealthy
	}
	return status, nil
}

func (r *Runtime) hardware(s *service) serving.Hardware {
	if r.cfg.Vendor == "" {
		return serving.Hardware{CPU: "Kubernetes pod", Threads: r.cfg.CPUs}
	}
	return serving.Hardware{GPUs: map[string]int{r.cfg.GPUName: s.limit(gpuResources[r.cfg.Vendor])}}
}
