package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/gguf/gguftest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest/realmodel"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/quant/quanttest"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

const chatMLTemplate = "{% for m in messages %}<|im_start|>{{ m.role }} of mine\n{{ m.content }}<|im_end|>\n{% endfor %}" +
	"{% if add_generation_prompt %}<|im_start|>assistant of mine\n{% endif %}"

func tinyGGUF(t *testing.T, scheme quant.Scheme) *gguftest.Model {
	t.Helper()
	options := modeltest.Options{Shape: tiny.Shape{Hidden: 256, FeedForward: 256, Heads: 4}, AddedTokens: modeltest.ChatML()}
	path, _, _ := modeltest.Convert(t, modeltest.Write(t, options), scheme)
	m := gguftest.Load(t, path)
	m.Metadata["tokenizer.chat_template"] = chatMLTemplate
	return m
}

func requireAnswersInWords(t *testing.T, s *harness.Server, slug string) {
	t.Helper()
	words := strings.Fields(s.Admin.Chat(slug, "hello").Get("text").String())
	require.NotEmpty(t, words)
	require.Subset(t, strings.Fields(tiny.Words), words)
}

func TestOneOfARepoOfGGUFFilesIsChosenAndServed(t *testing.T) {
	t.Parallel()
	s, cli := setup(t)
	const quantizations = "acme/tiny-GGUF"
	require.NoError(t, os.MkdirAll(filepath.Join(cli.Dir, "repo", "Q8_0"), 0o700))
	save(t, cli, "repo/config.json", `{"model_type": "llama"}`)
	save(t, cli, "repo/tiny-f16.gguf", string(tinyGGUF(t, quant.SchemeF16).Bytes()))
	for name, part := range tinyGGUF(t, quant.SchemeQ8).Split("repo/Q8_0/tiny-Q8_0", 2) {
		save(t, cli, name, string(part))
	}
	s.Hub.Add(quantizations, filepath.Join(cli.Dir, "repo"))

	assert.Regexp(t, `ggufFile: There are 2 GGUF models to choose from: Q8_0/tiny-Q8_0-00001-of-00002.gguf \([\d.]+ .iB\), tiny-f16.gguf`, cli.Fails("submit", quantizations))
	assert.Contains(t, cli.Fails("submit", quantizations+":q8_0", "--quantization", "q4_k_m"), "is quantized already")
	assert.Contains(t, cli.Fails("submit", repo, "--quantization", "original"), "Only a GGUF file")
	assert.Regexp(t, `(?s)File +tiny-f16.gguf\n.*<\|im_start\|>user of mine\n`, cli.Run("submit", quantizations, "--gguf", "F16", "--dry-run"))
	assert.Zero(t, s.Hub.Downloads(quantizations, "tiny-f16.gguf"), "the checks begin no download")

	require.NoError(t, os.Mkdir(filepath.Join(cli.Dir, "local"), 0o700))
	save(t, cli, "local/m-F16.gguf", string(tinyGGUF(t, quant.SchemeF16).Bytes()))
	save(t, cli, "local/m-Q8_0.gguf", string(tinyGGUF(t, quant.SchemeQ8).Bytes()))
	assert.Regexp(t, `File +m-Q8_0.gguf`, cli.Run("submit", "./local", "--quantization", "q8_0", "--dry-run"))

	const shown = "[status,ggufFile,quantization,modelArchitecture,private]"
	split := cli.JSON(quick("submit", quantizations, "--quantization", "q8_0")...)
	assert.JSONEq(t, `["DEPLOYED", "Q8_0/tiny-Q8_0-00001-of-00002.gguf", "Q8_0", "LlamaForCausalLM", false]`, split.Get(shown).Raw)
	requireAnswersInWords(t, s, split.Get("slug").String())

	floats := cli.JSON("resubmit", split.Get("slug").String(), "--gguf", "f16")
	assert.JSONEq(t, `["DEPLOYED", "tiny-f16.gguf", "Q8_0", "LlamaForCausalLM", false]`, floats.Get(shown).Raw)
	artifacts := map[string]bool{}
	for _, slug := range []string{split.Get("slug").String(), floats.Get("slug").String()} {
		artifacts[s.Admin.Submission(slug, "holds { artifact { id } }").Get("holds.0.artifact.id").String()] = true
	}
	assert.Len(t, artifacts, 2, "two files of one commit are two artifacts")
	cli.Run("teardown", split.Get("slug").String())
	assert.Equal(t, split.Get(shown).Raw, cli.JSON("redeploy", split.Get("slug").String()).Get(shown).Raw)
}

func TestAnArchitectureThatTheEngineLacksIsRefusedWithItsCure(t *testing.T) {
	t.Parallel()
	s := harness.New(t, "--engine=auto")
	s.Env = []string{"PATH=" + t.TempDir()}
	s.Start()
	cli, granite := s.CLI(harness.AdminKey), tinyGGUF(t, quant.SchemeQ8)
	granite.AsGranite()
	assert.Regexp(t, `does not run the architecture granite.* put llama.cpp's llama-server on the PATH`, cli.Fails("submit", save(t, cli, "granite.gguf", string(granite.Bytes()))))
	assert.Empty(t, s.Files())
}

func TestPeerLlamaServerRunsWhatTheEngineLacksBesideIt(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("llama-server"); err != nil {
		t.Skip("llama-server is not on the PATH")
	}
	s := harness.Start(t, "--engine=auto")
	cli, m := s.CLI(harness.AdminKey), tinyGGUF(t, quant.SchemeQ8)
	save(t, cli, "llama.gguf", string(m.Bytes()))
	m.AsGranite()
	save(t, cli, "granite.gguf", string(m.Bytes()))
	for file, program := range map[string]string{"granite.gguf": "llama-server", "llama.gguf": "tiltyard engine"} {
		slug := cli.JSON(quick("submit", file)...).Get("slug").String()
		assert.Contains(t, cli.Run("logs", slug), "command: "+program+" --model")
		requireAnswersInWords(t, s, slug)
	}
}

// splitByPeer runs llama-gguf-split, and returns the first part.
func splitByPeer(t *testing.T, path, prefix string) string {
	t.Helper()
	if _, err := exec.LookPath("llama-gguf-split"); err != nil {
		t.Skip("llama-gguf-split is not on the PATH")
	}
	log, err := exec.CommandContext(t.Context(), "llama-gguf-split", "--split-max-tensors", "100", "--no-tensor-first-split", path, prefix).CombinedOutput()
	require.NoError(t, err, "%s", log)
	first, err := filepath.Glob(prefix + "-00001-of-*.gguf")
	require.NoError(t, err)
	require.Len(t, first, 1)
	return first[0]
}

func TestPeerQuantizedAndSplitFilesDeployAndAnswer(t *testing.T) {
	t.Parallel()
	peer := quanttest.FindPeer(t)
	s, cli := setup(t)
	floats := filepath.Join(cli.Dir, save(t, cli, "f16.gguf", string(tinyGGUF(t, quant.SchemeF16).Bytes())))
	first := splitByPeer(t, peer.Quantize(t, floats, "Q5_K_M"), filepath.Join(cli.Dir, "mine"))
	deployed := cli.JSON(quick("submit", first)...)
	assert.JSONEq(t, `["upload:dev/mine", "mine-00001-of-00002.gguf", "ORIGINAL"]`, deployed.Get("[modelRepo,ggufFile,quantization]").Raw)
	requireAnswersInWords(t, s, deployed.Get("slug").String())
}

func TestRealSmolLM2FromLlamaQuantizeKnowsTheCapitalOfFrance(t *testing.T) {
	t.Parallel()
	peer := quanttest.FindPeer(t)
	floats, _, _ := modeltest.Convert(t, realmodel.Fetch(t, realmodel.SmolLM2), quant.SchemeF16)
	s, cli := setup(t)
	slug := cli.JSON("submit", peer.Quantize(t, floats, "Q8_0"), "--best-of=1", "--temperature=0", "--max-output-tokens=16").Get("slug").String()
	assert.Contains(t, s.Admin.Chat(slug, "What is the capital of France?").Get("text").String(), "Paris")
}
