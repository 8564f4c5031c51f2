package kserve

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tiltyard/tiltyard/gpu"
)

const (
	// maxNameAndNamespace keeps the host name that KServe makes of both within a DNS label.
	maxNameAndNamespace = 52
	// NameLength is the longest name of a service that every accepted namespace has room for.
	NameLength = 30
)

// The images of llama.cpp's server.
const (
	NVIDIAImage = "ghcr.io/ggml-org/llama.cpp:server-cuda"
	AMDImage    = "ghcr.io/ggml-org/llama.cpp:server-rocm"
)

// Config describes a Runtime.
type Config struct {
	// Kubeconfig is a file. Empty means $KUBECONFIG, ~/.kube/config or the pod's own service account.
	Kubeconfig string
	// Namespace holds the services.
	Namespace string
	// Installation labels the services, "tiltyard" by default. Two installations that share it and a
	// namespace remove each other's.
	Installation string
	// Storage is the URL under which the artifacts' keys lie, with a slash at its end.
	Storage string
	// SecretKey is the server's, from which each engine's key is derived.
	SecretKey string
	// ServiceAccount runs the pods, and carries the credentials with which KServe fetches weights.
	ServiceAccount string

	// Vendor makes the cards. Empty means none, and the built-in engine.
	Vendor gpu.Vendor
	// Image has llama-server as its entry point, or tiltyard where there are no cards.
	Image string
	// Memory is the bytes of one card, or without cards the most that a pod may ask for.
	Memory int64
	// MaxGPUs is how many cards one engine may be split across, 1 by default.
	MaxGPUs int
	// GPUName is recorded with measurements.
	GPUName string
	// CPUs is what each pod gets, 2 by default.
	CPUs         int
	NodeSelector map[string]string

	// StartTimeout limits the wait for a node, the image, the weights and the load, 30 minutes by default.
	StartTimeout time.Duration
	// Logger gets what the sweep has done. The default drops it.
	Logger *slog.Logger
}

func (c Config) withDefaults() (Config, error) {
	c.Installation = cmp.Or(c.Installation, "tiltyard")
	c.Image = cmp.Or(c.Image, map[gpu.Vendor]string{gpu.NVIDIA: NVIDIAImage, gpu.AMD: AMDImage}[c.Vendor])
	c.MaxGPUs = cmp.Or(c.MaxGPUs, 1)
	c.GPUName = cmp.Or(c.GPUName, string(c.Vendor)+" GPU")
	c.CPUs = cmp.Or(c.CPUs, 2)
	c.StartTimeout = cmp.Or(c.StartTimeout, 30*time.Minute)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	return c, c.check()
}

func (c Config) check() error {
	var errs []error
	refuse := func(bad bool, format string, args ...any) {
		if bad {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	const label = "must be lower-case letters, digits and inner hyphens"
	refuse(validation.IsDNS1123Label(c.Namespace) != nil, "the namespace %q %s", c.Namespace, label)
	refuse(len(c.Namespace) > maxNameAndNamespace-NameLength,
		"the namespace %q is longer than %d characters, which would make KServe's host names too long", c.Namespace, maxNameAndNamespace-NameLength)
	refuse(validation.IsDNS1123Label(c.Installation) != nil, "the installation's name %q %s", c.Installation, label)
	refuse(c.Storage == "", "KServe fetches weights from a bucket, so the artifacts must be in one")
	refuse(c.SecretKey == "", "the engines' keys need the server's secret key")
	refuse(c.Vendor != "" && c.Vendor != gpu.NVIDIA && c.Vendor != gpu.AMD, "the vendor %q is neither %s nor %s", c.Vendor, gpu.NVIDIA, gpu.AMD)
	refuse(c.Image == "", "without GPUs the engine's image must be given: it is the one that this server is built into")
	refuse(c.Memory < 1, "the memory of a card or a pod must be above 0")
	refuse(c.MaxGPUs < 1 || c.MaxGPUs > 64, "the cards of one engine must be from 1 to 64")
	refuse(c.CPUs < 1 || c.StartTimeout < 0, "a pod's processors and its time to start must be above 0")
	for key, value := range c.NodeSelector {
		refuse(validation.IsQualifiedName(key) != nil || validation.IsValidLabelValue(value) != nil, "%s=%s is not a node's label", key, value)
	}
	return errors.Join(errs...)
}
