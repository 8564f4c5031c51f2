//go:build cluster

package kservetest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/tiltyard/tiltyard/internal/clustertest"
)

// Controller stands in for KServe's controller and storage initializer, and for what Kubernetes adds to an API
// server: the Deployment with its rollouts, the scheduler, a kubelet, the Service and the garbage collector. It
// runs one pod for each description of a service, whatever the replicas.
//
// One goroutine owns the deployments. Each pod has another, which shares only that pod's state.
type Controller struct {
	Namespace *Namespace
	// Storage is where storage URIs lead.
	Storage *clustertest.MinIO
	// Images maps each image to the program that is its entry point.
	Images map[string]string
	// Cards is how many GPUs the cluster has.
	Cards int

	t           testing.TB
	deployments map[types.UID]*deployment
	podChanged  chan struct{}
	running     sync.WaitGroup
	// addresses gives each name the same address for good, as a Service does.
	addresses map[string]*address
}

// Start runs the controller until the test ends.
func (c *Controller) Start(t testing.TB) {
	c.t, c.deployments, c.addresses, c.podChanged = t, map[types.UID]*deployment{}, map[string]*address{}, make(chan struct{}, 1)
	ctx := t.Context()
	c.running.Go(func() {
		for ctx.Err() == nil {
			c.round(ctx)
		}
	})
	t.Cleanup(func() {
		c.running.Wait()
		for _, a := range c.addresses {
			a.Close()
		}
	})
}

// round acts on all services, and waits for the next change.
func (c *Controller) round(ctx context.Context) {
	short, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if services, err := c.Namespace.Services.List(ctx, metav1.ListOptions{}); err == nil {
		c.reconcile(ctx, services.Items)
		if changes, err := c.Namespace.Services.Watch(short, metav1.ListOptions{ResourceVersion: services.GetResourceVersion()}); err == nil {
			defer changes.Stop()
			select {
			case <-changes.ResultChan():
			case <-c.podChanged:
			}
			return
		}
	}
	<-short.Done()
}

func (c *Controller) reconcile(ctx context.Context, services []unstructured.Unstructured) {
	for uid, d := range c.deployments {
		if !slices.ContainsFunc(services, func(s unstructured.Unstructured) bool { return s.GetUID() == uid && s.GetDeletionTimestamp() == nil }) {
			d.stop(func(*pod) bool { return true })
			delete(c.deployments, uid)
		}
	}
	for _, service := range services {
		if service.GetDeletionTimestamp() != nil {
			c.patch(ctx, c.Namespace.Services, service.GetName(), object{"metadata": object{"finalizers": nil}})
			continue
		}
		if c.deployments[service.GetUID()] == nil {
			c.deployments[service.GetUID()] = &deployment{}
		}
		d := c.deployments[service.GetUID()]
		c.rollOut(ctx, d, &service)
		c.report(ctx, d, &service)
	}
}

// report writes the service's status, but only when KServe 0.20 would wake: on a change to the service, to its
// Deployment's status, or to a pod's init containers. A crash of an engine that was never ready is none of these.
func (c *Controller) report(ctx context.Context, d *deployment, service *unstructured.Unstructured) {
	newest, serving := d.newest().state(), d.serving()
	front := c.addressOf(service.GetName())
	front.leadTo(serving)
	overdue := newest.url == "" && time.Since(d.newest().created) > progressDeadline
	seen := fmt.Sprint(service.GetGeneration(), serving, newest.fetched, newest.fetchFailure, overdue)
	if seen == d.seen {
		return
	}
	d.seen = seen

	ready := object{"type": "Ready", "status": "False", "reason": "MinimumReplicasUnavailable", "lastTransitionTime": time.Now().UTC().Format(time.RFC3339)}
	model := object{"transitionStatus": "InProgress", "copies": object{"failedCopies": 0, "totalCopies": 0}}
	status := object{"conditions": []any{ready}, "modelStatus": model}
	if serving != "" {
		status["address"], model["copies"] = object{"url": front.URL}, object{"failedCopies": 0, "totalCopies": 1}
		ready["status"], ready["reason"] = "Unknown", "ReplicaSetUpdated"
	}
	if newest.url != "" {
		ready["status"], ready["reason"], model["transitionStatus"] = "True", "", "UpToDate"
	}
	if failure := cmp.Or(newest.fetchFailure, newest.engineFailure); failure != nil {
		model["transitionStatus"] = "BlockedByFailedLoad"
		model["lastFailureInfo"] = object{"reason": "ModelLoadFailed", "exitCode": failure.ExitCode, "message": failure.Message}
	}
	c.patch(ctx, c.Namespace.Services, service.GetName(), object{"status": status}, "status")
}

type object = map[string]any

func (c *Controller) patch(ctx context.Context, resource dynamic.ResourceInterface, name string, change object, subresource ...string) {
	body, err := json.Marshal(change)
	if err == nil {
		_, err = resource.Patch(ctx, name, types.MergePatchType, body, metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict}, subresource...)
	}
	if err != nil && ctx.Err() == nil {
		c.t.Logf("the controller could not update %s: %v", name, err)
	}
}
