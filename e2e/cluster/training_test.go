//go:build cluster

package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/clustertest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/kserve/kservetest"
)

func TestARewardIsTrainedAndServedOnKServe(t *testing.T) {
	t.Parallel()
	cluster, err := kservetest.Start(clustertest.For(t))
	require.NoError(t, err)
	ns := cluster.NewNamespace(t)
	(&kservetest.Controller{Namespace: ns, Storage: minio, Images: map[string]string{"tiltyard:test": harness.Binary(t)}}).Start(t)
	in := install(t, "--runtime=kserve", "--kserve-kubeconfig", ns.Kubeconfig, "--kserve-namespace", ns.Name,
		"--kserve-gpu=none", "--kserve-image=tiltyard:test", "--kserve-cpus=1", "--sweep-interval=200ms")
	api, worker := in.Replica("api"), in.Replica("worker")
	api.AddBackbone()
	api.AddModel("acme/tiny", modeltest.Options{})
	dev := api.Developer("dev")

	reward := dev.Train(M{"name": "taste", "pairsFile": dev.UploadPairs(harness.PairsPreferring(1, 80, "castle", "dragon"))})
	require.True(t, reward.Get("backbone").IsObject())
	awaitNoService(t, ns)

	slug := dev.Finish("submissionCreate", M{"modelRepo": "acme/tiny", "rewardRepo": "taste", "generationParams": harness.Quick()})
	assert.Len(t, dev.Chat(slug, "hello").Get("candidates.#.reward").Array(), 2)
	assert.Len(t, ns.Names(t), 2)
	assert.Empty(t, append(api.Engines(), worker.Engines()...))

	dev.RefusedWith("INVALID_STATE", "rewardDelete", M{"reward": "taste_v1"})
	dev.Finish("submissionTeardown", M{"submission": slug})
	dev.Mutate("rewardDelete", M{"reward": "taste_v1"}, "")
	harness.Until(t, "nothing is left", func() bool { return len(ns.Names(t)) == 0 && in.Count("SELECT count(*) FROM artifacts") == 0 })
}
