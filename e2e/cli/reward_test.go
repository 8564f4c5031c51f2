package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
	"github.com/tiltyard/tiltyard/internal/preference"
)

func withoutServer(t *testing.T) (harness.CLI, *hubtest.Server) {
	models := hubtest.New(t)
	return harness.NewCLI(t).With("HF_ENDPOINT="+models.URL, "XDG_CACHE_HOME="+t.TempDir(), "HOME="+t.TempDir()), models
}

func TestARewardIsTrainedAndTestedWithoutAServer(t *testing.T) {
	t.Parallel()
	cli, models := withoutServer(t)
	backbone := preference.DefaultBackbone().Repo
	models.Add(backbone, string(modeltest.Write(t, modeltest.Options{Shape: tiny.Shape{Layers: 5}})))
	// The two words have one length, so style cannot tell them apart.
	pairs, fresh := save(t, cli, "pairs.jsonl", harness.PairsPreferring(1, 120, "castle", "dragon")), harness.PairsPreferring(2, 60, "castle", "dragon")

	assert.Contains(t, cli.Run("reward", "train", pairs, "-o", "reward.json", "--threads=1"), "Wrote reward.json, which reads style and the first 3 layers of "+backbone)
	tested := cli.Reading(fresh).JSON("reward", "test", "reward.json", "-", "--threads=1")
	assert.EqualValues(t, 60, tested.Get("pairs").Int())
	assert.Greater(t, tested.Get("accuracy").Float(), 0.9)

	again := cli.JSON("reward", "train", pairs, "-o", "newer.json", "--baseline=reward.json", "--threads=1")
	assert.Equal(t, `["longer reply","style only","present reward"]`, strings.Join(strings.Fields(again.Get("baselines.#.name").Raw), " "))
	assert.Less(t, again.Get("baselines.1.accuracy.value").Float(), 0.7)
	assert.Equal(t, 1, models.Downloads(backbone, "model.safetensors"))
}

func TestRewardTrainSaysWhyItWroteNothing(t *testing.T) {
	t.Parallel()
	cli, _ := withoutServer(t)
	old := save(t, cli, "reward.json", "the old reward")
	longer := save(t, cli, "longer.jsonl", harness.PairsPreferring(1, 80, "and then a great deal more", "no"))

	assert.Regexp(t, "The backbone cannot be fetched.*--models-dir.*--backbone none", cli.Fails("reward", "train", longer, "-o", old))
	assert.Contains(t, cli.Reading(harness.PairsPreferring(1, 20, "yes", "no")).Fails("reward", "train", "-", "-o", old), "Too few pairs: 20 pairs")
	assert.Contains(t, cli.Fails("reward", "train", longer, "-o", longer), "would replace its own pairs")
	assert.Contains(t, cli.Fails("reward", "test", old, longer), "not the whole file of a learned reward")
	assert.Contains(t, cli.Fails("reward", "train", longer, "-o", old, "--backbone=none", "--threads=9999"), "this machine's processors")
	report, problems, code := cli.Reading(harness.PairsPreferring(1, 80, "yes", "yes")).Try("reward", "train", "-", "-o", old, "--backbone=none", "--json")
	assert.Equal(t, 1, code)
	assert.Equal(t, "NO_GAIN", gjson.Get(report, "outcome").String())
	assert.Contains(t, problems, "No gain over chance")

	kept, err := os.ReadFile(filepath.Join(cli.Dir, "reward.json"))
	require.NoError(t, err)
	assert.Equal(t, "the old reward", string(kept))
	assert.Contains(t, cli.Run("reward", "train", longer, "-o", old, "--backbone=none"), "which reads style only")
}

func TestARewardIsTrainedListedAndShownOnAServer(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddBackbone()
	s.AddModel("acme/model", modeltest.Options{})
	cli := s.CLI(harness.AdminKey)
	pairs := save(t, cli, "pairs.jsonl", harness.PairsPreferring(1, 120, "castle", "dragon"))

	assert.Contains(t, cli.Fails("reward", "train", pairs), "--name NAME")
	assert.Contains(t, cli.Fails("reward", "train", pairs, "-o", "reward.json", "--signals=retry"), "on a server")
	assert.Contains(t, cli.Fails("reward", "train", "--name=taste", "--signals=retry,edit", "--since=2026-01-31"), "Too few pairs")
	assert.Regexp(t, `(?s)taste_v1: run run_.*READ.*this reward +\d+.*style only.*--reward-repo taste_v1`, cli.Run("reward", "train", pairs, "--name=taste", "--file-only"))
	assert.Contains(t, cli.Reading(harness.PairsPreferring(1, 80, "yes", "yes")).Fails("reward", "train", "-", "--name=taste", "--backbone=none"), "No gain over chance")
	assert.Regexp(t, `taste_v2 +FAILED +80 .*\ntaste_v1 +READY +120 `, cli.Run("reward", "list"))
	assert.Regexp(t, `(?s)taste_v1 of admin, READY.*120 from the file.*the first 3 layers of`, cli.Run("reward", "show", "taste", "-o", "reward.json"))
	assert.Contains(t, cli.Fails("reward", "schedule", "taste", "--every=24h"), "trained with a file")
	assert.Contains(t, cli.Run("reward", "schedule", "taste", "--off"), "taste has no schedule")
	assert.Regexp(t, `Reward model +taste_v1`, cli.Run("submit", "acme/model", "--reward-repo=taste", "--dry-run"))

	fresh := cli.Reading(harness.PairsPreferring(2, 60, "castle", "dragon"))
	assert.Greater(t, fresh.JSON("reward", "test", "reward.json", "-", "--threads=1", "--cache", t.TempDir()).Get("accuracy").Float(), 0.9)
	assert.Contains(t, cli.Fails("reward", "delete", "taste"), "is a name")
	cli.Run("reward", "delete", "taste_v1")
	assert.Len(t, cli.JSON("reward", "list", "taste").Array(), 1)
}
