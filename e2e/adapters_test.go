package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

func addAdapter(t *testing.T, s *harness.Server, repo string, options modeltest.AdapterOptions) {
	t.Helper()
	s.Hub.Add(repo, string(modeltest.WriteAdapter(t, options)))
}

// weightsOf returns the hash of a submission's built weights.
func weightsOf(c *harness.Client, slug string) string {
	return c.Submission(slug, "holds { role artifact { sha256 } }").Get(`holds.#(role=="MODEL").artifact.sha256`).String()
}

func TestTenAdaptersDownloadTheirBaseOnce(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/base", modeltest.Options{})
	holder := holdDownload(s, "acme/base")
	runs := map[string]string{}
	for i := range 10 {
		repo := fmt.Sprint("acme/adapter", i)
		addAdapter(t, s, repo, modeltest.AdapterOptions{Base: "acme/base", Seed: uint64(i)})
		slug, run := s.Admin.Begin("submissionCreate", M{"modelRepo": repo, "generationParams": harness.Quick()})
		runs[slug] = run
	}
	harness.Receive(t, holder.Held())
	holder.Release()

	weights := map[string]bool{}
	for slug, run := range runs {
		s.Admin.Succeeds(run)
		weights[weightsOf(s.Admin, slug)] = true
	}
	assert.Len(t, weights, 10)
	assert.Len(t, s.Files(), 10, "no scratch file is left")
	assert.NotEmpty(t, s.Admin.Chat("acme-adapter9_v1", "hello").Get("text").String())
	assert.Equal(t, 1, s.Hub.Downloads("acme/base", weightsFile))
	assert.Equal(t, 1, s.Hub.Downloads("acme/base", "tokenizer.json"))
}

func TestAnAdaptersBaseIsPinned(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	first := s.AddModel("acme/base", modeltest.Options{})
	addAdapter(t, s, "acme/adapter", modeltest.AdapterOptions{Base: "ACME/Base"})
	dev := s.Developer("dev")
	baseOf := func(slug string) string {
		return dev.Submission(slug, "base { repo revision }").Get("base.[repo,revision]").Raw
	}
	slug := dev.Deploy("acme/adapter")
	assert.JSONEq(t, `["acme/base", "`+first+`"]`, baseOf(slug))
	weights := weightsOf(dev, slug)

	second := s.AddModel("acme/base", modeltest.Options{Seed: 1})
	assert.Equal(t, weights, weightsOf(dev, dev.Finish("submissionResubmit", M{"submission": slug})))
	moved := dev.Finish("submissionResubmit", M{"submission": slug, "baseRevision": "main"})
	assert.JSONEq(t, `["acme/base", "`+second+`"]`, baseOf(moved))
	assert.NotEqual(t, weights, weightsOf(dev, moved))

	dev.Finish("submissionTeardown", M{"submission": slug})
	dev.Finish("submissionTeardown", M{"submission": "acme-adapter_v2"})
	dev.Finish("submissionRedeploy", M{"submission": slug})
	assert.Equal(t, weights, weightsOf(dev, slug))
	assert.Equal(t, 2, s.Hub.Downloads("acme/base", weightsFile), "one for each commit")

	s.AddModel("acme/other", modeltest.Options{Seed: 2})
	other := s.CLI(dev.Key).JSON("resubmit", slug, "--base", "acme/other")
	assert.Equal(t, "acme/other", other.Get("base.repo").String())
	assert.Contains(t, other.Get("warnings").Raw, "names ACME/Base as its base, but is merged into acme/other")
	assert.Regexp(t, "Merged into +acme/other at ", s.CLI(dev.Key).Run("show", other.Get("slug").String()))
}

func TestAPrivateBaseIsNotReachedThroughAnAdapter(t *testing.T) {
	t.Parallel()
	const token = "hf_ownersecrettoken"
	s := harness.Start(t, "--hub-token="+token)
	s.AddModel("acme/base", modeltest.Options{})
	s.Hub.SetAccess("acme/base", hubtest.Access{Private: true, Readers: []string{token}})
	addAdapter(t, s, "acme/adapter", modeltest.AdapterOptions{Base: "acme/base"})
	owner, other := s.Developer("owner"), s.Developer("other")
	slug := owner.Finish("submissionCreate", M{"modelRepo": "acme/adapter", "hubToken": token, "generationParams": harness.Quick()})
	assert.True(t, owner.Submission(slug, "private").Get("private").Bool())

	// The artifact exists by now, and the base is in the cache.
	refusal := other.Refused("submissionCreate", M{"modelRepo": "acme/adapter"})[0]
	assert.Equal(t, "REPO_NOT_FOUND", refusal.Get("code").String())
	assert.Contains(t, refusal.Get("field").Raw, "baseRepo")
	assert.Contains(t, refusal.Get("message").String(), "The adapter's base cannot be used. The repo acme/base")

	s.Hub.SetAccess("acme/base", hubtest.Access{Gated: true, Readers: []string{token}})
	other.RefusedWith("REPO_GATED", "submissionCreate", M{"modelRepo": "acme/adapter"})
}

func TestWhereAnAdaptersBaseComesFrom(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/base", modeltest.Options{})
	check := func(input M) string {
		return s.Admin.Mutate("submissionCheck", input, "report { base { repo } warnings }").Get("report.[base.repo,warnings]").Raw
	}
	for named, want := range map[string]string{
		"":                                  "does not say what its base is",
		"/home/me/models/base":              `names \"/home/me/models/base\" as its base, which is no repo`,
		"unsloth/qwen3-4b-unsloth-bnb-4bit": "Give its original as the base: unsloth/qwen3-4b.",
	} {
		addAdapter(t, s, "acme/adapter", modeltest.AdapterOptions{Base: named})
		assert.Contains(t, s.Admin.Refused("submissionCreate", M{"modelRepo": "acme/adapter"})[0].Raw, want)
		assert.Contains(t, check(M{"modelRepo": "acme/adapter", "baseRepo": "acme/base"}), `["acme/base",`)
	}
	assert.Contains(t, s.Admin.RefusedWith("UNSUPPORTED_WEIGHTS", "submissionCreate", M{"modelRepo": "acme/adapter", "baseRepo": "acme/adapter"}), "only an adapter")
	assert.Contains(t, check(M{"modelRepo": "acme/base", "baseRepo": "acme/base"}), "the model is no adapter")

	// Weights beside an adapter serve only if its own base cannot, and get it merged only on request.
	for _, c := range [][2]string{{"acme/base", `^\["acme/base",`}, {"acme/gone", `not merged into them.*give acme/both as baseRepo`}} {
		both := modeltest.Write(t, modeltest.Options{Seed: 1})
		require.NoError(t, os.CopyFS(string(both), os.DirFS(string(modeltest.WriteAdapter(t, modeltest.AdapterOptions{Base: c[0]})))))
		s.Hub.Add("acme/both", string(both))
		assert.Regexp(t, c[1], check(M{"modelRepo": "acme/both"}))
	}
	assert.Regexp(t, `^\["acme/both",`, check(M{"modelRepo": "acme/both", "baseRepo": "acme/both"}))

	both := modeltest.Write(t, modeltest.Options{Seed: 1})
	require.NoError(t, os.CopyFS(string(both), os.DirFS(string(modeltest.WriteAdapter(t, modeltest.AdapterOptions{Base: "acme/base"})))))
	require.NoError(t, os.WriteFile(filepath.Join(string(both), "adapter_config.json"), []byte(`{"peft_type": "IA3"}`), 0o600))
	s.Hub.Add("acme/merged", string(both))
	assert.Contains(t, check(M{"modelRepo": "acme/merged"}), "not merged into them")
}

func TestAdaptersInSubfoldersAndOnAMirror(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	run := t.TempDir()
	require.NoError(t, modeltest.WriteTo(filepath.Join(run, "base"), modeltest.Options{}))
	require.NoError(t, os.CopyFS(filepath.Join(run, "checkpoint-500"), os.DirFS(string(modeltest.WriteAdapter(t, modeltest.AdapterOptions{})))))
	commit := s.Hub.Add("acme/run", run)
	assert.Contains(t, s.Admin.Refused("submissionCreate", M{"modelRepo": "acme/run"})[0].Raw, "checkpoint-500")

	s.Hub.SetMirror(hubtest.Mirror{NoListing: true, NoRanges: true})
	slug := s.Admin.Finish("submissionCreate", M{
		"modelRepo": "acme/run", "subfolder": "checkpoint-500", "baseRepo": "hf.co/acme/run/tree/main/base", "generationParams": harness.Quick(),
	})
	again := s.Admin.Finish("submissionResubmit", M{"submission": slug})
	assert.JSONEq(t, `{"base": {"repo": "acme/run", "revision": "`+commit+`", "subfolder": "base"}}`, s.Admin.Submission(again, "base { repo revision subfolder }").Raw)
}

func TestAnAdapterRanksTheRepliesOfAQuantizedMixture(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/base", modeltest.Options{})
	s.Hub.Add("acme/mixture", filepath.Join(harness.Root(t), "internal/model/agreement/testdata/quantized/gptq-4-reordered-experts"))
	addAdapter(t, s, "acme/reward", modeltest.AdapterOptions{Base: "acme/base", Oddities: []modeltest.Oddity{func(c *tiny.Checkpoint) {
		c.Config["task_type"], c.Config["modules_to_save"] = "SEQ_CLS", []string{"score"}
		c.Tensors = append(c.Tensors, tiny.Matrix("base_model.model.score.weight", 1, 64))
	}}})
	slug := s.Admin.Finish("submissionCreate", M{"modelRepo": "acme/mixture", "rewardRepo": "acme/reward", "generationParams": harness.Quick()})
	assert.Contains(t, s.Admin.Submission(slug, "warnings").Raw, "quantized with GPTQ")
	rewards := s.Admin.Chat(slug, "hello").Get("candidates.#.reward").Array()
	require.Len(t, rewards, 2)
	assert.NotEqual(t, rewards[0].Float(), rewards[1].Float())

	held := func() string {
		return s.Admin.Submission(slug, "holds { role artifact { sha256 } }").Get(`holds.#(role=="REWARD").artifact.sha256`).String()
	}
	before := held()
	s.AddModel("acme/base", modeltest.Options{Seed: 1})
	s.Admin.Finish("submissionTeardown", M{"submission": slug})
	s.Admin.Finish("submissionRedeploy", M{"submission": slug})
	assert.NotEmpty(t, before)
	assert.Equal(t, before, held(), "the reward model's base is pinned too")
}

func TestAnAdapterFromTheClientsDisk(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/base", modeltest.Options{})
	dev := s.Developer("dev")
	cli := s.CLI(dev.Key)
	adapter := string(modeltest.WriteAdapter(t, modeltest.AdapterOptions{Base: "acme/base"}))
	assert.Regexp(t, "Merged into +acme/base at ", cli.Run("submit", adapter, "--dry-run"))

	base := strings.TrimSpace(cli.Run("uploads", "send", string(modeltest.Write(t, modeltest.Options{}))))
	submitted := cli.JSON("submit", adapter, "--base", base, "--best-of", "2", "--max-output-tokens", "6")
	assert.Equal(t, "DEPLOYED", submitted.Get("status").String())
	assert.Equal(t, base, submitted.Get("base.repo").String())

	addAdapter(t, s, "acme/adapter", modeltest.AdapterOptions{Base: base})
	assert.Contains(t, s.Developer("other").Refused("submissionCreate", M{"modelRepo": "acme/adapter"})[0].Raw, "base cannot be used")
}
