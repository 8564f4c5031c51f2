//go:build cluster

package cluster_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/blob/s3/s3test"
	"github.com/tiltyard/tiltyard/internal/clustertest"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
	"github.com/tiltyard/tiltyard/internal/serving/kserve/kservetest"
)

func deployments(s *harness.Server) []gjson.Result {
	return s.Admin.Do(`{ deployments { edges { node { id artifact { id } status { health } } } } }`, nil).Get("deployments.edges.#.node").Array()
}

// awaitNoService allows for a sweep that is under way, which may bring a service back for a moment.
func awaitNoService(t *testing.T, ns *kservetest.Namespace) {
	harness.Until(t, "no service is left", func() bool { return len(ns.Names(t)) == 0 })
}

func TestFromTheHubThroughKServeToAReplyAndAnEmptyBucket(t *testing.T) {
	t.Parallel()
	cluster, err := kservetest.Start(clustertest.For(t))
	require.NoError(t, err)
	ns := cluster.NewNamespace(t)
	(&kservetest.Controller{Namespace: ns, Storage: minio, Images: map[string]string{"tiltyard:test": harness.Binary(t)}}).Start(t)
	in := install(t, "--runtime=kserve", "--kserve-kubeconfig", ns.Kubeconfig, "--kserve-namespace", ns.Name,
		"--kserve-gpu=none", "--kserve-image=tiltyard:test", "--kserve-cpus=1", "--sweep-interval=200ms")
	api, worker := in.Replica("api"), in.Replica("worker")
	api.AddModel("acme/tiny", modeltest.Options{})
	api.AddModel("acme/reward", modeltest.Options{Architecture: modeltest.GPT2, Labels: []string{"bad", "good"}})
	dev := api.Developer("dev")
	input := M{"modelRepo": "acme/tiny", "rewardRepo": "acme/reward", "generationParams": harness.Quick()}

	slug, run := dev.Begin("submissionCreate", input)
	dev.Succeeds(run)
	assert.Len(t, dev.Chat(slug, "hello").Get("candidates").Array(), 2)
	assert.Empty(t, append(api.Engines(), worker.Engines()...), "no engine runs beside a server")
	names := ns.Names(t)
	require.Len(t, names, 2)
	log := fmt.Sprint(raw(dev.Events(run, "").All()))
	assert.Contains(t, log, "kind: InferenceService")
	assert.Contains(t, log, in.Bucket.String())
	assert.NotContains(t, log, "127.0.0.1")

	scaled := deployments(api)[0]
	assert.Equal(t, "READY", scaled.Get("status.health").String())
	name := fleet.ServiceName(scaled.Get("artifact.id").String())
	replicas := func() string {
		service, err := ns.Services.Get(t.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err.Error()
		}
		predictor, _, _ := unstructured.NestedMap(service.Object, "spec", "predictor")
		return fmt.Sprint(predictor["minReplicas"], " to ", predictor["maxReplicas"])
	}
	scale := func(least, most int) M {
		return M{"deployment": scaled.Get("id").String(), "minReplicas": least, "maxReplicas": most}
	}
	dev.RefusedWith("FORBIDDEN", "deploymentScale", scale(2, 4))
	assert.Len(t, api.Admin.Refused("deploymentScale", scale(0, 257)), 2)
	api.Admin.RefusedWith("OUT_OF_RANGE", "deploymentScale", scale(3, 2))
	api.Admin.RefusedWith("NOT_FOUND", "deploymentScale", M{"deployment": run, "minReplicas": 1, "maxReplicas": 1})
	result := api.Admin.Mutate("deploymentScale", scale(2, 4), "deployment { minReplicas maxReplicas manifest }")
	assert.EqualValues(t, 4, result.Get("deployment.maxReplicas").Int())
	assert.Contains(t, result.Get("deployment.manifest").String(), "minReplicas: 2")
	harness.Until(t, "the service is scaled", func() bool { return replicas() == "2 to 4" })

	require.NoError(t, ns.Services.Delete(t.Context(), name, metav1.DeleteOptions{}))
	harness.Until(t, "the sweep has made the service again", func() bool { return replicas() == "2 to 4" })
	second := dev.Finish("submissionCreate", input)
	assert.Equal(t, "2 to 4", replicas(), "a second submission of the same weights keeps the replicas")

	dev.Finish("submissionTeardown", M{"submission": slug})
	assert.Equal(t, names, ns.Names(t))
	assert.Len(t, dev.Chat(second, "hello").Get("candidates").Array(), 2)
	dev.Finish("submissionTeardown", M{"submission": second})
	awaitNoService(t, ns)
	s3test.RequireEmpty(t, minio, in.Bucket)
}

func TestPeerAVendorBuildTakesOverTheOnlyCard(t *testing.T) {
	t.Parallel()
	cluster, err := kservetest.Start(clustertest.For(t))
	require.NoError(t, err)
	ns := cluster.NewNamespace(t)
	images := map[string]string{"llama:test": filepath.Join(enginetest.SimulateCard(t), "llama-server")}
	(&kservetest.Controller{Namespace: ns, Storage: minio, Images: images, Cards: 1}).Start(t)
	s := install(t, "--runtime=kserve", "--kserve-kubeconfig", ns.Kubeconfig, "--kserve-namespace", ns.Name,
		"--kserve-image=llama:test", "--kserve-cpus=1", "--nvidia-quantization=f16", "--sweep-interval=200ms").Replica("all")
	s.AddModel("acme/tiny", modeltest.Options{})
	slug := s.Admin.Deploy("acme/tiny")

	s.Admin.Finish("submissionBuild", M{"submission": slug, "vendor": "NVIDIA"})

	build := s.Admin.Submission(slug, "holds { role artifact { id } }").Get(`holds.#(role=="BUILD").artifact.id`).String()
	harness.Until(t, "the build's service is the only one", func() bool { return slices.Equal(ns.Names(t), []string{fleet.ServiceName(build)}) })
	assert.NotEmpty(t, s.Admin.Chat(slug, "hello").Get("text").String())
	s.Admin.Finish("submissionTeardown", M{"submission": slug})
	awaitNoService(t, ns)
}
