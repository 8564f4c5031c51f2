//go:build cluster

package kserve_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tiltyard/tiltyard/gpu"
	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/blob/s3"
	"github.com/tiltyard/tiltyard/internal/blob/s3/s3test"
	"github.com/tiltyard/tiltyard/internal/clustertest"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
	"github.com/tiltyard/tiltyard/internal/serving/kserve"
	"github.com/tiltyard/tiltyard/internal/serving/kserve/kservetest"
	"github.com/tiltyard/tiltyard/internal/serving/local"
	"github.com/tiltyard/tiltyard/internal/serving/runtimetest"
)

var (
	minio   *clustertest.MinIO
	cluster *kservetest.Cluster
)

func TestMain(m *testing.M) {
	enginetest.RunIfEngine()
	clustertest.Main(m, func(servers *clustertest.Servers) error {
		var starts errgroup.Group
		starts.Go(func() (err error) { minio, err = servers.MinIO(); return err })
		starts.Go(func() (err error) { cluster, err = kservetest.Start(servers); return err })
		return starts.Wait()
	})
}

type fixture struct {
	*kservetest.Namespace
	store *s3.Store
	cfg   kserve.Config
}

func setup(t *testing.T) *fixture {
	f := &fixture{Namespace: cluster.NewNamespace(t), store: s3test.Open(t, s3test.Config(t, minio))}
	f.cfg = kserve.Config{
		Kubeconfig: f.Kubeconfig, Namespace: f.Name, Storage: f.store.String(), SecretKey: "secret",
		ServiceAccount: "tiltyard-engine", Image: "tiltyard:test", Memory: 8 << 30, CPUs: 1,
	}
	return f
}

func (f *fixture) control(t *testing.T) *fixture {
	self, err := os.Executable()
	require.NoError(t, err)
	(&kservetest.Controller{Namespace: f.Namespace, Storage: minio, Images: map[string]string{"tiltyard:test": self}}).Start(t)
	return f
}

func (f *fixture) open(t *testing.T) *kserve.Runtime {
	runtime, err := kserve.New(t.Context(), f.cfg)
	require.NoError(t, err)
	t.Cleanup(runtime.Close)
	return runtime
}

func (f *fixture) patch(t *testing.T, name, patch string, subresource ...string) {
	_, err := f.Services.Patch(t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	require.NoError(t, err)
}

func (f *fixture) get(t *testing.T, name string) *unstructured.Unstructured {
	service, err := f.Services.Get(t.Context(), name, metav1.GetOptions{})
	require.NoError(t, err)
	return service
}

func (f *fixture) keys(t *testing.T) map[string]string {
	secret, err := f.Admin.Resource(kservetest.Core("secrets")).Namespace(f.Name).Get(t.Context(), "tiltyard-engine-keys", metav1.GetOptions{})
	require.NoError(t, err)
	keys, _, _ := unstructured.NestedStringMap(secret.Object, "data")
	return keys
}

// named is a spec for tests that run no engine.
func named(name string) serving.Spec {
	spec := kserve.Large
	spec.Name, spec.Weights.Size = name, 1<<20
	return spec
}

func only(specs ...serving.Spec) func(context.Context) ([]serving.Spec, error) {
	return func(context.Context) ([]serving.Spec, error) { return specs, nil }
}

func TestContract(t *testing.T) {
	t.Parallel()
	runtimetest.Run(t, func(t *testing.T) (serving.Runtime, blob.Store) {
		f := setup(t).control(t)
		return f.open(t), f.store
	})
}

func TestContractOfTheLocalRuntimeOnS3(t *testing.T) {
	t.Parallel()
	runtimetest.Run(t, func(t *testing.T) (serving.Runtime, blob.Store) {
		store := s3test.Open(t, s3test.Config(t, minio))
		runtime, _, err := local.New(t.Context(), local.Config{Store: store, Program: local.BuiltIn, Threads: 1})
		require.NoError(t, err)
		t.Cleanup(runtime.Close)
		return runtime, store
	})
}

func TestGPUManifestsPassStrictValidation(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.cfg.Image, f.cfg.Memory, f.cfg.MaxGPUs, f.cfg.GPUName = "", 24<<30, 4, "Card"
	f.cfg.NodeSelector = map[string]string{"example.com/pool": "gpu"}
	for _, f.cfg.Vendor = range []gpu.Vendor{gpu.NVIDIA, gpu.AMD} {
		runtime := f.open(t)
		require.NoError(t, runtime.Apply(t.Context(), kserve.Large))
		f.patch(t, kserve.Large.Name, `{"status": {"address": {"url": "http://engine.invalid"}, "conditions": [{"type": "Ready", "status": "True"}]}}`, "status")
		status, err := runtime.Status(t.Context(), kserve.Large.Name)
		require.NoError(t, err)
		assert.Equal(t, map[string]int{"Card": 2}, status.Hardware.GPUs)
	}
	misspelled := "apiVersion: serving.kserve.io/v1beta1\nkind: InferenceService\nmetadata: {name: a, namespace: %s}\nspec: {predictor: {minReplica: 1}}"
	assert.ErrorContains(t, f.Create(t.Context(), fmt.Sprintf(misspelled, f.Name)), `unknown field "spec.predictor.minReplica"`)
}

func TestSweepMendsOursAndSparesOthers(t *testing.T) {
	t.Parallel()
	f := setup(t)
	runtime, ctx := f.open(t), t.Context()
	for _, name := range []string{"sound", "drifted", "stray", "neighbor", "unlabeled"} {
		require.NoError(t, runtime.Apply(ctx, named(name)))
	}
	f.patch(t, "drifted", `{"spec": {"predictor": {"minReplicas": 4, "containers": [{"name": "kserve-container", "image": "other"}]}}}`)
	f.patch(t, "neighbor", `{"metadata": {"labels": {"app.kubernetes.io/instance": "staging"}}}`)
	f.patch(t, "unlabeled", `{"metadata": {"labels": null}}`)
	before := map[string]string{}
	for _, name := range []string{"sound", "neighbor", "unlabeled"} {
		before[name] = f.get(t, name).GetResourceVersion()
	}

	away := errors.New("the database is away")
	require.ErrorIs(t, runtime.Sweep(ctx, func(context.Context) ([]serving.Spec, error) { return nil, away }), away)
	assert.Nil(t, f.get(t, "stray").GetDeletionTimestamp())

	wanted, asked := []serving.Spec{named("sound"), named("drifted"), named("missing")}, false
	require.NoError(t, runtime.Sweep(ctx, func(context.Context) ([]serving.Spec, error) {
		if asked {
			return append(wanted, named("meanwhile")), nil
		}
		asked = true
		return append(wanted, named("torn-down")), runtime.Apply(ctx, named("meanwhile"))
	}))
	assert.NotNil(t, f.get(t, "torn-down").GetDeletionTimestamp())
	assert.NotNil(t, f.get(t, "stray").GetDeletionTimestamp())
	assert.Nil(t, f.get(t, "meanwhile").GetDeletionTimestamp())
	mended, _, _ := unstructured.NestedMap(f.get(t, "drifted").Object, "spec", "predictor")
	assert.EqualValues(t, 2, mended["minReplicas"])
	assert.Contains(t, fmt.Sprint(mended["containers"]), "tiltyard:test")
	assert.Contains(t, f.Names(t), "missing")
	assert.Len(t, f.keys(t), 4)
	assert.NotEqual(t, f.keys(t)["sound"], f.keys(t)["missing"])

	err := runtime.Deploy(ctx, named("neighbor"), func(string) {})
	assert.True(t, fault.Is(err, fault.Conflict), "got %v", err)
	require.NoError(t, runtime.Undeploy(ctx, "unlabeled"))
	for name, version := range before {
		assert.Equal(t, version, f.get(t, name).GetResourceVersion(), name)
	}
}

func TestReadyIsNotBelievedWithoutAnAnswer(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.cfg.StartTimeout = 10 * time.Second // It must not end before the service is seen to be ready.
	runtime := f.open(t)
	require.NoError(t, runtime.Apply(t.Context(), named("mute")))
	ready := `{"status": {"address": {"url": "http://127.0.0.1:%s"}, "conditions": [{"type": "Ready", "status": "True"}]}}`
	f.patch(t, "mute", fmt.Sprintf(ready, clustertest.FreePort()), "status")
	err := runtime.Deploy(t.Context(), named("mute"), func(string) {})
	assert.True(t, fault.Is(err, fault.Timeout), "got %v", err)
	assert.ErrorContains(t, err, "first request")
}

func TestInvalidSpecFailsEarly(t *testing.T) {
	t.Parallel()
	f := setup(t)
	err := f.open(t).Deploy(t.Context(), named("invalid"), func(reason string) {
		assert.Contains(t, reason, "take up the service")
		f.patch(t, "invalid", `{"status": {"modelStatus": {"transitionStatus": "InvalidSpec", "lastFailureInfo": {"reason": "InvalidPredictorSpec"}}}}`, "status")
	})
	assert.ErrorContains(t, err, "InvalidPredictorSpec")
}

func TestReplicasShareAnEngineAndANewSecretKeyRestartsIt(t *testing.T) {
	t.Parallel()
	f := setup(t).control(t)
	spec := runtimetest.NewSpec(t, f.store, "chat", modeltest.Options{})
	spec.Replicas = serving.Replicas{Least: 2, Most: 3}
	require.NoError(t, f.open(t).Deploy(t.Context(), spec, func(string) {}))

	spec.Replicas = serving.Replicas{}
	_, err := runtimetest.Reply(t.Context(), f.open(t), spec)
	require.NoError(t, err)
	assert.EqualValues(t, 1, f.get(t, "chat").GetGeneration(), "a request changes no service")

	f.cfg.SecretKey, spec.Replicas = "another", serving.Replicas{Least: 2, Most: 3}
	rotated := f.open(t)
	require.NoError(t, rotated.Sweep(t.Context(), only(spec)))
	_, err = runtimetest.Reply(t.Context(), rotated, spec)
	require.NoError(t, err)

	require.NoError(t, rotated.Undeploy(t.Context(), "chat"))
	assert.Empty(t, f.Names(t))
	assert.Empty(t, f.keys(t))
}

// The other tests show that the server's rights are enough, and this one that they end there.
func TestTheServerHasNoOtherRights(t *testing.T) {
	t.Parallel()
	f := setup(t)
	server := f.AsServer(t)
	for _, resource := range []string{"secrets", "configmaps"} {
		_, err := server.Resource(kservetest.Core(resource)).Namespace(f.Name).List(t.Context(), metav1.ListOptions{})
		assert.True(t, apierrors.IsForbidden(err), "%s: %v", resource, err)
	}
	_, err := server.Resource(kservetest.Core("pods")).Namespace("default").List(t.Context(), metav1.ListOptions{})
	assert.True(t, apierrors.IsForbidden(err), "the pods of another namespace: %v", err)
	for cfg, want := range map[*kserve.Config]string{{Namespace: "default"}: "forbidden", {Namespace: f.Name, Installation: "other"}: "other-engine-keys"} {
		wrong := f.cfg
		wrong.Namespace, wrong.Installation = cfg.Namespace, cfg.Installation
		_, err := kserve.New(t.Context(), wrong)
		assert.ErrorContains(t, err, want)
	}
}
