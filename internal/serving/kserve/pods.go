package kserve

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/serving/enginelog"
)

// The pods are read because KServe is slow to speak of them. Its controller wakes on their init containers
// alone, so an engine that crashes before it is ready shows in the service only at the deadline for
// progress, after ten minutes. Nor does it say of which description a failure is.

// serviceLabel is KServe's, on every pod of a service.
const serviceLabel = "serving.kserve.io/inferenceservice"

// pod is what is read of one.
type pod struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Status   struct {
		Conditions []condition       `json:"conditions"`
		Init       []containerStatus `json:"initContainerStatuses"`
		Containers []containerStatus `json:"containerStatuses"`
	} `json:"status"`
}

type containerStatus struct {
	Name     string         `json:"name"`
	Ready    bool           `json:"ready"`
	Restarts int            `json:"restartCount"`
	State    containerState `json:"state"`
	Last     containerState `json:"lastState"`
}

type containerState struct {
	Waiting struct {
		Reason string `json:"reason"`
	} `json:"waiting"`
	Terminated *termination `json:"terminated"`
}

type termination struct {
	Reason   string `json:"reason"`
	Message  string `json:"message"`
	ExitCode int    `json:"exitCode"`
}

// failed is nil also for a container that has failed and is at its next attempt.
func (c containerStatus) failed() *termination {
	if c.State.Waiting.Reason == "CrashLoopBackOff" {
		return c.Last.Terminated
	}
	if ended := c.State.Terminated; ended != nil && ended.ExitCode != 0 {
		return ended
	}
	return nil
}

func (p pod) engine() (engine containerStatus) {
	if at := slices.IndexFunc(p.Status.Containers, func(c containerStatus) bool { return c.Name == containerName }); at >= 0 {
		engine = p.Status.Containers[at]
	}
	return engine
}

// podList holds the pods of a service's present description.
type podList struct {
	items []pod
	// err is set if they could not be read, as under the rights that an earlier release asked for.
	err error
}

func (r *Runtime) podsOf(ctx context.Context, s *service) (pods podList) {
	found, err := r.pods.List(ctx, metav1.ListOptions{LabelSelector: serviceLabel + "=" + s.Metadata.Name})
	if err != nil {
		return podList{err: err}
	}
	for _, item := range found.Items {
		var p pod
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &p); err != nil {
			return podList{err: err}
		}
		if p.Metadata.DeletionTimestamp == nil && p.Metadata.Annotations[templateAnnotation] == s.template() {
			pods.items = append(pods.items, p)
		}
	}
	return pods
}

func (l podList) restarts() (count int) {
	for _, p := range l.items {
		count += p.engine().Restarts
	}
	return count
}

// failure is nil unless the service is invalid, or a pod has failed and none is ready.
func (r *Runtime) failure(s *service, pods podList) *fault.Error {
	if pods.err != nil || s.invalid() {
		return s.failure()
	}
	if slices.ContainsFunc(pods.items, func(p pod) bool { return p.engine().Ready }) {
		return nil
	}
	for _, p := range pods.items {
		for _, container := range p.Status.Init {
			if ended := container.failed(); ended != nil {
				return notFetched(fmt.Errorf("%s: %s: %s", p.Metadata.Name, container.Name, ended.Message))
			}
		}
		if ended := p.engine().failed(); ended != nil {
			return crashed(p.Metadata.Name, r.key(s.Metadata.Name), ended)
		}
	}
	return nil
}

func crashed(podName, key string, ended *termination) *fault.Error {
	tail := enginelog.NewTail(modelsFolder+"/"+enginelog.ShownWeights, key)
	fmt.Fprint(tail, ended.Message)
	shown, raw := tail.Texts()
	how, killed := fmt.Sprint("exit code ", ended.ExitCode), ended.Reason == "OOMKilled"
	if killed {
		how = "killed for want of memory"
	}
	f := fault.New(fault.EngineFailed, "The model's engine failed (%s); its last output was: %s", how, cmp.Or(shown, "nothing")).
		WithCause(fmt.Errorf("%s: %s", podName, raw))
	if killed || enginelog.Passing(shown) {
		return f.WithHint("If memory was short, the operator can lower the context, or correct --kserve-memory.").Retry(0)
	}
	return f.WithHint("If the checkpoint works elsewhere, the operator may need a newer image.")
}

// waitingFor names what holds a pod up where that needs the operator, and otherwise goes by the service.
func waitingFor(s *service, pods podList) string {
	if s.ready() {
		return s.waitingFor()
	}
	for _, p := range pods.items {
		if slices.ContainsFunc(p.Status.Conditions, func(c condition) bool { return c.Type == "PodScheduled" && c.Reason == "Unschedulable" }) {
			return "Waiting for a node with room for the engine: none has at present."
		}
		for _, container := range slices.Concat(p.Status.Init, p.Status.Containers) {
			switch reason := container.State.Waiting.Reason; reason {
			case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError":
				return "Waiting for the cluster, which cannot start the engine's container (" + reason + ")."
			}
		}
	}
	return s.waitingFor()
}
