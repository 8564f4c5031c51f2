//go:build cluster

package kserve_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tiltyard/tiltyard/gpu"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
	"github.com/tiltyard/tiltyard/internal/serving/kserve"
	"github.com/tiltyard/tiltyard/internal/serving/kserve/kservetest"
	"github.com/tiltyard/tiltyard/internal/serving/runtimetest"
)

// withCards gives the cluster so many cards, on which the real llama-server computes with the CPU.
func (f *fixture) withCards(t *testing.T, cards int) *fixture {
	f.cfg.Vendor, f.cfg.Image = gpu.NVIDIA, ""
	images := map[string]string{kserve.NVIDIAImage: filepath.Join(enginetest.SimulateCard(t), "llama-server")}
	(&kservetest.Controller{Namespace: f.Namespace, Storage: minio, Images: images, Cards: cards}).Start(t)
	return f
}

func TestPeerACrashedEngineIsReportedAtOnceWithItsOutput(t *testing.T) {
	t.Parallel()
	f := setup(t).withCards(t, 1)
	runtime, spec := f.open(t), runtimetest.NewSpec(t, f.store, "chat", modeltest.Options{})
	sound := spec.Weights
	var err error
	spec.Weights, err = f.store.Put(t.Context(), "broken/model.gguf", strings.NewReader("no GGUF"), 7)
	require.NoError(t, err)

	err = runtime.Deploy(t.Context(), spec, func(string) {})

	require.True(t, fault.Is(err, fault.EngineFailed), "got %v", err)
	assert.Regexp(t, `exit code 1.*failed to load model`, err.Error())
	assert.NotContains(t, err.Error(), "/mnt/models")
	said, _, _ := unstructured.NestedString(f.get(t, "chat").Object, "status", "modelStatus", "transitionStatus")
	assert.NotEqual(t, "BlockedByFailedLoad", said, "KServe has not noticed yet")

	spec.Weights = sound
	require.NoError(t, runtime.Deploy(t.Context(), spec, func(string) {}), "the failure was that of an earlier description")
}

func TestWeightsThatCannotBeFetchedAreAPassingFault(t *testing.T) {
	t.Parallel()
	f := setup(t).control(t)
	for _, mayListPods := range []bool{true, false} {
		if !mayListPods {
			f.withholdPods(t)
		}
		err := f.open(t).Deploy(t.Context(), named("absent"), func(string) {})
		require.ErrorContains(t, err, "could not fetch the weights")
		assert.True(t, fault.As(err).Passing)
	}
}

// withholdPods leaves the server the rights that the first release asked for.
func (f *fixture) withholdPods(t *testing.T) {
	roles := f.Admin.Resource(schema.GroupVersionResource{Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "roles"}).Namespace(f.Name)
	patch := `[{"op": "test", "path": "/rules/1/resources/0", "value": "pods"}, {"op": "remove", "path": "/rules/1"}]`
	_, err := roles.Patch(t.Context(), "tiltyard", types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(t, err)
	for !apierrors.IsForbidden(err) {
		_, err = f.AsServer(t).Resource(kservetest.Core("pods")).Namespace(f.Name).List(t.Context(), metav1.ListOptions{})
	}
}

func TestPeerARolloutNeedsNoSpareCard(t *testing.T) {
	t.Parallel()
	f := setup(t).withCards(t, 1)
	runtime, spec := f.open(t), runtimetest.NewSpec(t, f.store, "chat", modeltest.Options{})
	require.NoError(t, runtime.Deploy(t.Context(), spec, func(string) {}))

	// Only a new pod has the new key.
	for least, secret := range map[int]string{1: "second", 2: "third"} {
		f.cfg.SecretKey, spec.Replicas = secret, serving.Replicas{Least: least}
		runtime = f.open(t)
		require.NoError(t, runtime.Deploy(t.Context(), spec, func(string) {}))
		_, err := runtimetest.Reply(t.Context(), runtime, spec)
		require.NoError(t, err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := runtime.Deploy(ctx, runtimetest.NewSpec(t, f.store, "other", modeltest.Options{}), func(reason string) {
		if strings.Contains(reason, "node with room") {
			cancel()
		}
	})
	require.ErrorIs(t, err, context.Canceled, "the one card is indeed taken")
}
