//go:build cluster

package kservetest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
)

// backOff is a kubelet's pause before it starts a failed container again.
const backOff = 10 * time.Second

// pod is a Pod in the API server, and once it is scheduled a process.
type pod struct {
	name      string
	template  object
	engine    container
	created   time.Time
	scheduled bool
	stop      func()
	latest    atomic.Pointer[podState]
}

type podState struct {
	fetched                     bool
	fetchFailure, engineFailure *termination
	restarts                    int
	// url is set while the pod is ready.
	url string
}

type termination struct {
	Reason   string `json:"reason"`
	ExitCode int    `json:"exitCode"`
	Message  string `json:"message"`
}

func (p *pod) state() podState { return *p.latest.Load() }

func (p *pod) cards() int {
	cards, _ := strconv.Atoi(p.engine.Resources.Limits["nvidia.com/gpu"] + p.engine.Resources.Limits["amd.com/gpu"])
	return cards
}

func (c *Controller) pods() dynamic.ResourceInterface {
	return c.Namespace.Admin.Resource(Core("pods")).Namespace(c.Namespace.Name)
}

// createPod stores the Pod that KServe makes of a predictor, so that the API server judges that too.
func (c *Controller) createPod(ctx context.Context, service *unstructured.Unstructured, template object) *pod {
	p := &pod{name: fmt.Sprintf("%s-predictor-%.5s-%d", service.GetName(), service.GetUID(), service.GetGeneration()), template: template, created: time.Now()}
	p.latest.Store(&podState{})
	p.stop = func() { _ = c.pods().Delete(ctx, p.name, metav1.DeleteOptions{}) }
	var described struct{ Containers []container }
	text, _ := json.Marshal(template)
	if assert.NoError(c.t, json.Unmarshal(text, &described)) && assert.Len(c.t, described.Containers, 1) {
		p.engine = described.Containers[0]
	}
	spec := object{"initContainers": []any{object{"name": "storage-initializer", "image": "kserve/storage-initializer"}}}
	for field, value := range template {
		if field != "annotations" {
			spec[field] = value
		}
	}
	_, err := c.pods().Create(ctx, &unstructured.Unstructured{Object: object{"apiVersion": "v1", "kind": "Pod", "spec": spec, "metadata": object{
		"name": p.name, "annotations": template["annotations"], "labels": object{"serving.kserve.io/inferenceservice": service.GetName()},
	}}}, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
	if ctx.Err() == nil {
		assert.NoError(c.t, err)
	}
	return p
}

func (c *Controller) startPod(ctx context.Context, p *pod) {
	ctx, cancel := context.WithCancel(ctx)
	stopped, remove := make(chan struct{}), p.stop
	c.running.Go(func() {
		defer close(stopped)
		c.keepRunning(ctx, p)
	})
	p.scheduled, p.stop = true, func() {
		cancel()
		<-stopped
		remove()
	}
}

// keepRunning fetches the weights and then runs the engine, each again after a failure.
func (c *Controller) keepRunning(ctx context.Context, p *pod) {
	models := c.t.TempDir()
	defer os.RemoveAll(models)
	for state := (podState{}); ctx.Err() == nil; {
		c.publish(ctx, p, state)
		if !state.fetched {
			err := c.fetch(ctx, p.engine.variable("STORAGE_URI"), models)
			state.fetched = err == nil
			if state.fetched {
				continue
			}
			state.fetchFailure = &termination{Reason: "Error", ExitCode: 1, Message: "kserve_storage: " + err.Error()}
		} else {
			exitCode, output := c.run(ctx, p.engine, models, func(url string) {
				ready := state
				ready.url = url
				c.publish(ctx, p, ready)
			})
			state.engineFailure = &termination{Reason: "Error", ExitCode: exitCode}
			if p.engine.TerminationMessagePolicy == "FallbackToLogsOnError" {
				state.engineFailure.Message = output[max(0, len(output)-2048):]
			}
		}
		c.publish(ctx, p, state)
		select {
		case <-ctx.Done():
		case <-time.After(backOff):
		}
		if state.fetched {
			state.restarts++
		}
		state.fetchFailure, state.engineFailure = nil, nil
	}
}

// publish writes the pod's status as a kubelet words it, and tells the controller.
func (c *Controller) publish(ctx context.Context, p *pod, state podState) {
	status := func(name string, failure *termination, otherwise object) object {
		s := object{"name": name, "image": name, "imageID": "", "ready": false, "restartCount": 0, "state": otherwise}
		if failure != nil {
			s["state"], s["lastState"] = object{"waiting": object{"reason": "CrashLoopBackOff"}}, object{"terminated": failure}
		}
		return s
	}
	running := object{"running": object{}}
	initializer := status("storage-initializer", state.fetchFailure, running)
	engine := status(p.engine.Name, nil, object{"waiting": object{"reason": "PodInitializing"}})
	if state.fetched {
		initializer["state"], engine = object{"terminated": termination{Reason: "Completed"}}, status(p.engine.Name, state.engineFailure, running)
	}
	engine["ready"], engine["restartCount"] = state.url != "", state.restarts
	c.patch(ctx, c.pods(), p.name, object{"status": object{
		"conditions": []any{object{"type": "PodScheduled", "status": "True"}}, "initContainerStatuses": []any{initializer}, "containerStatuses": []any{engine},
	}}, "status")
	// KServe is taken to be quicker than an engine's start, so it never sees a crash with the end of the fetch.
	if before := p.state(); before.url == "" && time.Since(p.created) < progressDeadline {
		state.engineFailure = nil
	}
	p.latest.Store(&state)
	select {
	case c.podChanged <- struct{}{}:
	default:
	}
}
