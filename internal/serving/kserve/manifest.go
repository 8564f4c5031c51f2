package kserve

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/tiltyard/tiltyard/gpu"
	"github.com/tiltyard/tiltyard/internal/serving"
)

// What KServe expects of a custom container.
const (
	containerName = "kserve-container"
	modelsFolder  = "/mnt/models"
	port          = 8080
)

const (
	managerLabel      = "app.kubernetes.io/managed-by"
	manager           = "tiltyard"
	installationLabel = "app.kubernetes.io/instance"
	// templateAnnotation passes from a service to its pods, and tells them from those of an earlier description.
	templateAnnotation = "tiltyard/template"

	// hostMemory is the RAM of an engine whose weights are on cards.
	hostMemory = 4 << 30
	// busyPercent of a pod's requested processor time adds a replica. An engine on a card keeps one
	// processor spinning while it works, so it requests one, and that use is the share of time it is busy.
	busyPercent = 70
)

var gpuResources = map[gpu.Vendor]string{gpu.NVIDIA: "nvidia.com/gpu", gpu.AMD: "amd.com/gpu"}

type (
	object = map[string]any
	list   = []any
)

// Render implements serving.Runtime. The manifest refers to the engine's key and does not hold it.
func (r *Runtime) Render(_ context.Context, spec serving.Spec) (string, error) {
	manifest, err := r.manifest(spec)
	if err != nil {
		return "", err
	}
	text, err := yaml.Marshal(manifest)
	return string(text), err
}

func (r *Runtime) manifest(spec serving.Spec) (object, error) {
	if len(spec.Name)+len(r.cfg.Namespace) > maxNameAndNamespace {
		return nil, fmt.Errorf("the service %s and its namespace are longer than %d characters", spec.Name, maxNameAndNamespace)
	}
	need, cards, err := r.size(spec)
	if err != nil {
		return nil, err
	}
	// A pod reads its key once, so a new key must be a change to the pod.
	annotations := object{"tiltyard/key-id": r.keyID()}
	predictor := object{
		"containers":                   list{r.container(spec, need, cards)},
		"automountServiceAccountToken": false, "enableServiceLinks": false,
		"annotations": annotations,
	}
	if r.cfg.ServiceAccount != "" {
		predictor["serviceAccountName"] = r.cfg.ServiceAccount
	}
	if cards > 0 {
		predictor["tolerations"] = list{object{"key": gpuResources[r.cfg.Vendor], "operator": "Exists", "effect": "NoSchedule"}}
	}
	if len(r.cfg.NodeSelector) > 0 {
		selector := object{}
		for key, value := range r.cfg.NodeSelector {
			selector[key] = value
		}
		predictor["nodeSelector"] = selector
	}
	// What follows is no part of a pod, so a change to it restarts none.
	annotations[templateAnnotation] = fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, predictor)))
	least := max(1, spec.Replicas.Least)
	predictor["minReplicas"], predictor["maxReplicas"] = int64(least), int64(max(least, spec.Replicas.Most))
	predictor["scaleMetric"], predictor["scaleTarget"] = "cpu", int64(busyPercent)
	if cards > 0 {
		predictor["deploymentStrategy"] = withoutSpareCard(least)
	}
	return object{
		"apiVersion": Resource.GroupVersion().String(), "kind": "InferenceService",
		"metadata": object{
			"name": spec.Name, "namespace": r.cfg.Namespace,
			"labels":      object{managerLabel: manager, installationLabel: r.cfg.Installation, "networking.kserve.io/visibility": "cluster-local"},
			"annotations": object{"serving.kserve.io/deploymentMode": "Standard", "tiltyard/weights-sha256": spec.Weights.SHA256},
		},
		"spec": object{"predictor": predictor},
	}, nil
}

// withoutSpareCard stops a pod before its successor starts. By default Kubernetes starts the successor first,
// which waits for ever where every card is taken.
func withoutSpareCard(least int) object {
	if least == 1 {
		// A rolling update that may lose its one pod would count as available, and so as ready, with none.
		return object{"type": "Recreate"}
	}
	return object{"type": "RollingUpdate", "rollingUpdate": object{"maxSurge": int64(0), "maxUnavailable": int64(1)}}
}

func (r *Runtime) container(spec serving.Spec, need gpu.Need, cards int) object {
	args, keyVariable, settings := r.command(spec, cards)
	env := list{
		object{"name": "STORAGE_URI", "value": r.cfg.Storage + path.Dir(spec.Weights.Key) + "/"},
		object{"name": keyVariable, "valueFrom": object{"secretKeyRef": object{"name": r.keysSecret(), "key": spec.Name}}},
	}
	// A failed assertion would otherwise start a debugger, whose output buries the cause.
	for _, setting := range append(settings, "GGML_NO_BACKTRACE=1") {
		name, value, _ := strings.Cut(setting, "=")
		env = append(env, object{"name": name, "value": value})
	}
	var words list
	for _, arg := range args {
		words = append(words, arg)
	}
	return object{
		"name": containerName, "image": r.cfg.Image, "args": words, "env": env,
		"ports":           list{object{"containerPort": int64(port), "protocol": "TCP"}},
		"resources":       r.resources(need, cards),
		"startupProbe":    probe(5, max(1, int64(r.cfg.StartTimeout.Seconds())/5)),
		"readinessProbe":  probe(5, 3),
		"livenessProbe":   probe(10, 6),
		"securityContext": object{"allowPrivilegeEscalation": false, "capabilities": object{"drop": list{"ALL"}}},
		// The engines write no termination message. This makes the end of their output one.
		"terminationMessagePolicy": "FallbackToLogsOnError",
	}
}

// command returns what follows the image's entry point.
func (r *Runtime) command(spec serving.Spec, cards int) (args []string, keyVariable string, settings []string) {
	weights := path.Join(modelsFolder, path.Base(spec.Weights.Key))
	if cards == 0 {
		args = []string{"engine", "--model", weights, "--listen", fmt.Sprint("0.0.0.0:", port)}
		return append(args, spec.BuiltInFlags(r.cfg.CPUs)...), serving.BuiltInKeyVariable, nil
	}
	args = []string{"--model", weights, "--host", "0.0.0.0", "--port", strconv.Itoa(port)}
	args = slices.Concat(args, serving.LlamaServerDevices(r.cfg.Vendor, cards), spec.LlamaServerFlags(r.cfg.CPUs))
	return args, serving.LlamaServerKeyVariable, serving.LlamaServerEnvironment()
}

// resources sets every limit, since KServe fills in missing ones with 1 processor and 2 GiB.
func (r *Runtime) resources(need gpu.Need, cards int) object {
	cpus := strconv.Itoa(r.cfg.CPUs)
	requests := object{"cpu": cpus, "memory": quantity(need.Total()), "ephemeral-storage": quantity(need.Weights)}
	limits := object{"cpu": cpus, "memory": quantity(need.Total() + need.Total()/4)}
	if cards > 0 {
		requests["cpu"], requests["memory"], limits["memory"] = "1", quantity(hostMemory), quantity(hostMemory+need.Weights)
		requests[gpuResources[r.cfg.Vendor]], limits[gpuResources[r.cfg.Vendor]] = strconv.Itoa(cards), strconv.Itoa(cards)
	}
	return object{"requests": requests, "limits": limits}
}

// quantity rounds up to MiB and writes that as Kubernetes would, so that the sweep sees no drift in it.
func quantity(bytes int64) string {
	const mib = 1 << 20
	return resource.NewQuantity((bytes+mib-1)/mib*mib, resource.BinarySI).String()
}

func probe(seconds, failures int64) object {
	return object{
		"httpGet":       object{"path": "/health", "port": int64(port)},
		"periodSeconds": seconds, "timeoutSeconds": int64(5), "failureThreshold": failures,
	}
}
