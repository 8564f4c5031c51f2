//go:build cluster

package kservetest

import (
	"context"
	"encoding/json"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tiltyard/tiltyard/internal/clustertest"
)

// Controller stands in for KServe's controller, its storage initializer, a kubelet and the garbage
// collector. It runs one process for each service, whatever the replicas.
type Controller struct {
	Namespace *Namespace
	// Storage is where storage URIs lead.
	Storage *clustertest.MinIO
	// Images maps each image to the program that is its entry point.
	Images map[string]string

	t       testing.TB
	pods    map[types.UID]*pod
	running sync.WaitGroup
	// ports gives each name the same address for good, as a Service does.
	ports sync.Map
}

type pod struct {
	generation int64
	stop       func()
}

// Start runs the controller until the test ends.
func (c *Controller) Start(t testing.TB) {
	c.t, c.pods = t, map[types.UID]*pod{}
	ctx := t.Context()
	c.running.Go(func() {
		for ctx.Err() == nil {
			c.round(ctx)
		}
	})
	t.Cleanup(c.running.Wait)
}

// round acts on all services, and waits for the next change.
func (c *Controller) round(ctx context.Context) {
	short, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if services, err := c.Namespace.Services.List(ctx, metav1.ListOptions{}); err == nil {
		c.reconcile(ctx, services.Items)
		if changes, err := c.Namespace.Services.Watch(short, metav1.ListOptions{ResourceVersion: services.GetResourceVersion()}); err == nil {
			defer changes.Stop()
			<-changes.ResultChan()
			return
		}
	}
	<-short.Done()
}

func (c *Controller) reconcile(ctx context.Context, services []unstructured.Unstructured) {
	wanted := map[types.UID]int64{}
	for _, service := range services {
		if service.GetDeletionTimestamp() == nil {
			wanted[service.GetUID()] = service.GetGeneration()
		}
	}
	for uid, p := range c.pods {
		if wanted[uid] != p.generation {
			p.stop()
			delete(c.pods, uid)
		}
	}
	for _, service := range services {
		if service.GetDeletionTimestamp() != nil {
			c.patch(ctx, &service, map[string]any{"metadata": map[string]any{"finalizers": nil}})
		} else if c.pods[service.GetUID()] == nil {
			c.pods[service.GetUID()] = c.start(ctx, &service)
		}
	}
}

func (c *Controller) start(ctx context.Context, service *unstructured.Unstructured) *pod {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	c.running.Go(func() {
		defer close(stopped)
		// As a kubelet does, it starts a failed pod again after a pause.
		for ctx.Err() == nil {
			c.report(ctx, service, "False", "InProgress", "", nil)
			exitCode, output := c.run(ctx, service, func(url string) { c.report(ctx, service, "True", "UpToDate", url, nil) })
			c.report(ctx, service, "False", "BlockedByFailedLoad", "", map[string]any{"reason": "ModelLoadFailed", "exitCode": exitCode, "message": output})
			select {
			case <-ctx.Done():
			case <-time.After(3 * time.Second):
			}
		}
	})
	return &pod{generation: service.GetGeneration(), stop: func() {
		cancel()
		<-stopped
	}}
}

func (c *Controller) report(ctx context.Context, service *unstructured.Unstructured, ready, transition, url string, failure map[string]any) {
	condition := map[string]any{"type": "Ready", "status": ready, "lastTransitionTime": time.Now().UTC().Format(time.RFC3339)}
	if ready != "True" {
		condition["reason"] = "MinimumReplicasUnavailable"
	}
	model := map[string]any{"transitionStatus": transition}
	status := map[string]any{"conditions": []any{condition}, "modelStatus": model}
	if url != "" {
		status["address"] = map[string]any{"url": url}
	}
	if failure != nil {
		model["lastFailureInfo"] = failure
	}
	c.patch(ctx, service, map[string]any{"status": status}, "status")
}

func (c *Controller) patch(ctx context.Context, service *unstructured.Unstructured, change map[string]any, subresource ...string) {
	body, err := json.Marshal(change)
	if err == nil {
		strict := metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict}
		_, err = c.Namespace.Services.Patch(ctx, service.GetName(), types.MergePatchType, body, strict, subresource...)
	}
	if err != nil && ctx.Err() == nil {
		c.t.Logf("the controller could not update %s: %v", service.GetName(), err)
	}
}
