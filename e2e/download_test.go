package e2e_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/e2e/sample"
	"github.com/tiltyard/tiltyard/internal/model/gguf"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

const heraldTemplate = "{% for m in messages %}Herald {{ m.role }}: {{ m.content }}\n{% endfor %}{% if add_generation_prompt %}Herald assistant:{% endif %}"

func weightsPath(slug string) string { return "/submissions/" + slug + "/weights" }

// assertChatsInLlamaServer starts the real one with no flag that concerns the model.
func assertChatsInLlamaServer(t *testing.T, path string) {
	url, _ := enginetest.ServeLlamaServer(t, "llama-server", path, "--threads", "1")
	post := func(route string) harness.Answer {
		body := `{"messages": [{"role": "user", "content": "hello"}], "max_tokens": 4, "temperature": 0}`
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+route, strings.NewReader(body))
		require.NoError(t, err)
		request.Header.Set("Authorization", "Bearer "+enginetest.Key)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		return harness.AnswerOf(t, response)
	}
	assert.Equal(t, "Herald user: hello\nHerald assistant:", post("/apply-template").Get("prompt").String())
	answer := post("/v1/chat/completions")
	assert.NotEmpty(t, answer.Get("choices.0.message.content").String(), answer.Body)
}

func TestPeerDownloadedWeightsChatInLlamaServerAsTheyAre(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--amd-quantization=f16")
	s.AddModel("acme/model", withChatTemplate(heraldTemplate))
	dev := s.Developer("dev")
	slug := dev.Deploy("acme/model")
	dev.Finish("submissionBuild", M{"submission": slug, "vendor": "AMD"})
	cli := s.CLI(dev.Key)

	assert.Contains(t, cli.Run("download", slug), "Wrote acme-model_v1.Q8_0.gguf")
	assert.Contains(t, cli.Run("download", slug, "--quantization", "f16", "-o", cli.Dir), "acme-model_v1.F16.gguf")
	assert.Contains(t, cli.Fails("download", slug, "--quantization", "q6_k"), "It has: F16, Q8_0.")
	assert.Equal(t, dev.Submission(slug, "holds { role artifact { sha256 } }").Get(`holds.#(role=="MODEL").artifact.sha256`).String(),
		fmt.Sprintf("%x", sha256.Sum256([]byte(cli.Run("download", slug, "--as-stored", "-o", "-")))))
	for _, quantization := range []string{"Q8_0", "F16"} {
		assertChatsInLlamaServer(t, filepath.Join(cli.Dir, slug+"."+quantization+".gguf"))
	}
}

func TestPeerWeightsOfTheFirstReleaseGetTheirTemplate(t *testing.T) {
	t.Parallel()
	s := harness.New(t, sample.Flags()...)
	s.Database, s.Env = "", []string{"TILTYARD_ADMIN_KEY="}
	stored := sample.Unpack(t, "faults/testdata/format-1.zip", s.Data)
	s.Start()
	slug, cli := stored.Deployed[0], s.CLI(stored.DeveloperKey)
	assert.Contains(t, cli.Fails("download", slug), "--as-stored", "the repo is gone")
	before, err := gguf.ReadMetadata(strings.NewReader(cli.Run("download", slug, "--as-stored", "-o", "-")))
	require.NoError(t, err)
	require.NotContains(t, before, gguf.ChatTemplateKey)

	// The pinned commit comes back, behind its gate, and another is on the main branch.
	pinned := s.Client(stored.DeveloperKey).Submission(slug, "revision").Get("revision").String()
	s.Hub.Tag("acme/sample", pinned, s.AddModel("acme/sample", withChatTemplate(heraldTemplate)))
	s.AddModel("acme/sample", withChatTemplate("a later one"))
	s.Hub.SetAccess("acme/sample", hubtest.Access{Gated: true, Readers: []string{sample.HubToken}})
	cli.Run("download", slug, "-o", "old.gguf")
	assertChatsInLlamaServer(t, filepath.Join(cli.Dir, "old.gguf"))
}

func TestPeerATemplateThatLlamaServerCannotParseDoesNotStopOurEngine(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("llama-server"); err != nil {
		t.Skipf("needs llama-server: %v", err)
	}
	s := harness.Start(t, "--engine=llama-server")
	s.AddModel("acme/model", withChatTemplate("{% for m in messages %}{{ m.content | no_such_filter }"))
	slug := s.Admin.Finish("submissionCreate", M{"modelRepo": "acme/model", "formatter": M{"preset": "CHATML"}, "generationParams": harness.Quick()})
	assert.NotEmpty(t, s.Admin.Chat(slug, "hello").Get("text").String())
}

func TestADownloadResumesAndNeverEndsWellOnDamagedWeights(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/model", modeltest.Options{})
	slug := s.Admin.Deploy("acme/model")
	get := func(query string, headers ...string) harness.Answer {
		return s.Admin.Fetch(http.MethodGet, weightsPath(slug)+query, "", headers...)
	}
	whole := get("")
	require.Equal(t, http.StatusOK, whole.Status, whole.Body)

	rest := get("", "Range", "bytes=1000-", "If-Range", whole.Header.Get("ETag"))
	assert.Equal(t, http.StatusPartialContent, rest.Status)
	assert.True(t, whole.Body[1000:] == rest.Body) //nolint:testifylint // A difference would print all weights.
	assert.Len(t, get("", "Range", "bytes=1000-", "If-Range", `"another"`).Body, len(whole.Body))
	assert.Equal(t, http.StatusRequestedRangeNotSatisfiable, get("", "Range", fmt.Sprintf("bytes=%d-", len(whole.Body))).Status)
	assert.Equal(t, fmt.Sprint(len(whole.Body)), s.Admin.Fetch(http.MethodHead, weightsPath(slug), "").Header.Get("Content-Length"))
	assert.Contains(t, get("?quantisation=F16").Body, "There is no parameter")

	file := s.Files()[0]
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	content[len(content)-100] ^= 1
	require.NoError(t, os.Remove(file))
	require.NoError(t, os.WriteFile(file, content, 0o600))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+weightsPath(slug), nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+s.Admin.Key)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	harness.Until(t, "the log names the damage", func() bool { return strings.Contains(s.Log(), "ARTIFACT_CORRUPT") })

	s.Admin.Finish("submissionTeardown", M{"submission": slug})
	assert.Contains(t, get("").Body, "TORNDOWN and has no built weights")
}

func TestWhatOnlyTheOperatorCanReadIsNotTakenAway(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	require.NoError(t, modeltest.WriteTo(filepath.Join(folder, "house", "model"), modeltest.Options{}))
	s := harness.Start(t, "--models-dir", folder, "--hub-token=hf_operator", "--share-hub-token")
	s.AddModel("acme/open", modeltest.Options{})
	s.AddModel("acme/gated", modeltest.Options{})
	s.Hub.SetAccess("acme/gated", hubtest.Access{Gated: true, Readers: []string{"hf_operator", "hf_own"}})
	dev := s.Developer("dev")
	for slug, want := range map[string]int{
		dev.Deploy("acme/open"): http.StatusOK, dev.Deploy("acme/gated"): http.StatusForbidden, dev.Deploy("house/model"): http.StatusForbidden,
		dev.Finish("submissionCreate", M{"modelRepo": "acme/gated", "hubToken": "hf_own", "generationParams": harness.Quick()}): http.StatusOK,
	} {
		assert.Equal(t, want, dev.Fetch(http.MethodGet, weightsPath(slug), "").Status, slug)
		assert.Equal(t, http.StatusOK, s.Admin.Fetch(http.MethodGet, weightsPath(slug), "").Status, slug)
	}
}
