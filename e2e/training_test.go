package e2e_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

func TestReferenceOperationsOfTrainingRunAsWritten(t *testing.T) {
	t.Parallel()
	operations := operationsIn(t, harness.Reference(t, "operations-learning.graphql"))
	s := harness.Start(t, "--runtime=none")
	slug := s.Contestants().Add("alder", 1000)
	for i := range 50 {
		conversation := harness.Conversation(string(rune('一' + i)))
		s.Admin.Edit("ann", s.Admin.Record(slug, "ann", conversation, nil), "Good day to you, traveler, and welcome to the inn!")
	}
	started := s.Admin.Do(operations["RewardTrain"], M{"name": "taste"}).Get("rewardTrain")
	require.Empty(t, started.Get("userErrors").Array())
	s.Admin.Succeeds(started.Get("run.id").String())
	reward := s.Admin.Do(operations["Reward"], M{"slug": started.Get("reward.slug").String()}).Get("reward")
	assert.Equal(t, `[50,1,["longer reply","style only"]]`, reward.Get("[numPairs,accuracy.value,baselines.#.name]").Raw)
}

func TestPeerARewardThatLlamaServerTrainedScoresAlikeOnTheBuiltInEngine(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("llama-server"); err != nil {
		t.Skip("needs llama-server on the PATH")
	}
	s := harness.Start(t, "--engine=llama-server")
	s.AddBackbone()
	s.AddModel("acme/model", modeltest.Options{})
	reward := s.Admin.Train(M{"name": "taste", "pairsFile": s.Admin.UploadPairs(harness.PairsPreferring(1, 80, "castle", "dragon"))})
	require.True(t, reward.Get("backbone").IsObject())
	// Without sampling, both engines write the same candidate.
	slug := s.Admin.Finish("submissionCreate", M{"modelRepo": "acme/model", "rewardRepo": "taste", "generationParams": M{"bestOf": 1, "temperature": 0, "maxOutputTokens": 3}})
	peer := s.Admin.Chat(slug, "hello").Get("candidates.0")

	s.Stop()
	s.Args = nil
	s.Start()
	own := s.Admin.Chat(slug, "hello").Get("candidates.0")
	require.Equal(t, peer.Get("text").String(), own.Get("text").String())
	assert.InDelta(t, peer.Get("reward").Float(), own.Get("reward").Float(), 0.05)
}
