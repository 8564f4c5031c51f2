package cli_test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

func TestASubmissionsLifeFromTheCommandLine(t *testing.T) {
	t.Parallel()
	_, cli := setup(t)
	output := cli.Run(quick("submit", "https://huggingface.co/"+repo, "--name", "mine", "--private", "--quantization", "f16",
		"--presence-penalty", "-0.5", "--stop", `\n`, "--stop", "a,b", "--preset", "vicuna", "--memory-template", "")...)
	assert.Regexp(t, `(?s)DOWNLOAD +started.*STRESS_CHECK +succeeded.*\n`+slug+` is DEPLOYED.\n$`, output)
	assert.NotContains(t, output, "\x1b")
	const settings = "[modelName,private,quantization,generationParams.presencePenalty,generationParams.stoppingWords,formatter.memoryTemplate,formatter.responseTemplate]"
	assert.JSONEq(t, `["mine", true, "F16", -0.5, ["\n", "a,b"], "", "### Response:\n{bot_name}:"]`, cli.JSON("show", slug).Get(settings).Raw)
	assert.Regexp(t, `(?s)Status +DEPLOYED, private\n.*Stress check +5 requests`, cli.Run("show", slug))

	second := cli.JSON("resubmit", slug, "--temperature", "0", "--no-private")
	assert.JSONEq(t, `["acme-tiny_v2", "DEPLOYED", false, 0, -0.5]`, second.Get("[slug,status,private,generationParams.temperature,generationParams.presencePenalty]").Raw)
	assert.False(t, cli.JSON("publish", slug).Get("private").Bool())
	blend := strings.TrimSpace(cli.Run("blend", slug, "acme-tiny_v2", "-q"))
	assert.Equal(t, []string{blend, "acme-tiny_v2"}, harness.Strings(cli.JSON("list", "--mine", "--limit", "2").Get("#.slug")))

	assert.Equal(t, slug+" is INACTIVE.\n", cli.Run("deactivate", slug))
	assert.Contains(t, harness.Strings(cli.JSON("list", "--search", "ACME/Tiny").Get("#.slug")), slug, "only the repo has the slash")
	assert.Regexp(t, `^Slug .*\n`+slug+` \(mine\) +INACTIVE .* dev\n$`, cli.Run("list", "--status", "inactive,failed"))
	assert.Contains(t, cli.Run("teardown", slug), slug+" is TORNDOWN.")
	assert.Contains(t, cli.Run("logs", slug, "--kind", "teardown"), "DELETE_ARTIFACTS")
	assert.Contains(t, cli.Run("redeploy", slug), slug+" is DEPLOYED.")

	assert.Contains(t, cli.Fails("show", "acme-tiny_v9"), `no submission "acme-tiny_v9"`)
	assert.Contains(t, cli.With("TILTYARD_API_KEY=").Fails("logs", slug), "only the owner")
}

func TestSubmitDrawsBarsOnATerminalAndCtrlCLeavesTheRun(t *testing.T) {
	t.Parallel()
	s, cli := setup(t)
	download := holdDownload(s.Hub, repo)
	submit := onTerminal(t, cli, quick("submit", repo)...)
	submit.await("░")
	submit.press(ctrlC)
	assert.Contains(t, submit.end(130), "the run goes on")

	download.Release()
	assert.Regexp(t, `run +succeeded\n$`, cli.Run("logs", "-f", slug))
}

func TestAFailedOrCanceledRunFailsTheCommand(t *testing.T) {
	t.Parallel()
	s, cli := setup(t)
	s.Hub.SetMirror(hubtest.Mirror{})
	s.Hub.Script(repo, weights, hubtest.Status(http.StatusForbidden))
	stdout, stderr, code := cli.Try(quick("submit", repo, "--json")...)
	assert.Equal(t, 1, code)
	assert.Equal(t, "FAILED", gjson.Get(stdout, "status").String())
	assert.Contains(t, stderr, "tiltyard: DOWNLOAD failed (FORBIDDEN): ")
	assert.Contains(t, cli.Fails("logs", "-f", slug), "DOWNLOAD failed")
	assert.Contains(t, cli.Run("logs", slug), "failed")

	download := holdDownload(s.Hub, repo)
	retry := piped(t, cli, "retry", slug)
	harness.Receive(t, download.Held())
	assert.Equal(t, "CANCELED", cli.JSON("cancel", slug).Get("status").String())
	assert.Contains(t, retry.end(1), "ended as CANCELED")
	assert.Equal(t, slug+"\n", cli.Run("retry", slug, "-q"))
}

func TestLogsGoesOnFromItsCursorAfterTheServerIsKilled(t *testing.T) {
	t.Parallel()
	s, cli := setup(t)
	s.Args = []string{"--listen", strings.TrimPrefix(s.URL, "http://")}
	download := holdDownload(s.Hub, repo)
	cli.Run(quick("submit", repo, "--no-wait")...)
	harness.Receive(t, download.Held())

	logs := piped(t, cli, "logs", "-f", slug, "--json")
	logs.await("STAGE_STARTED")
	s.Kill()
	logs.await("Connecting again")
	s.Start()

	var events strings.Builder
	for line := range strings.Lines(logs.end(0)) {
		if !strings.HasPrefix(line, "Connecting again") {
			events.WriteString(line)
		}
	}
	stored := cli.Run("logs", slug, "--json")
	assert.Equal(t, stored, events.String())
	first, rest, _ := strings.Cut(stored, "\n")
	assert.Equal(t, rest, cli.Run("logs", "-f", slug, "--json", "--after", gjson.Get(first, "cursor").String()))
}

const cleanFile = `modelRepo: acme/tiny
generationParams:
  topP: 0.9
  stoppingWords: ["\n", "é😀"]
formatter:
  botTemplate: |
    {bot_name}: {message}
`

func TestASubmissionFileAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	_, cli := setup(t)
	want := cli.JSON("submit", save(t, cli, "clean.yaml", cleanFile), "--dry-run")
	assert.JSONEq(t, `[0.9, ["\n", "é😀"], "{bot_name}: {message}\n"]`, want.Get("[generationParams.topP,generationParams.stoppingWords,formatter.botTemplate]").Raw)

	windows := strings.ReplaceAll(cleanFile, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	require.NoError(t, err)
	for name, content := range map[string]string{
		"notepad.yaml":   "\ufeff" + windows,
		"powershell.YML": wide,
		"pasted":         strings.Replace(cleanFile, repo, "https://huggingface.co/acme/tiny/tree/main?library=transformers", 1),
		"chaiverse.json": `{"model_repo": "acme/tiny", "generation_params": {"top_p": 0.9, "stopping_words": ["\n", "\u00e9\ud83d\ude00"],},
			// A note.
			"formatter": {"bot_template": "{bot_name}: {message}\n"}}`,
	} {
		assert.Equal(t, want.Raw, cli.JSON("submit", save(t, cli, name, content), "--dry-run").Raw, name)
	}
	merged := cli.Reading(cleanFile).JSON("submit", "-", "--dry-run", "--top-k", "5", "--stop", "x").Get("generationParams")
	assert.JSONEq(t, `[0.9, 5, ["x"]]`, merged.Get("[topP,topK,stoppingWords]").Raw)

	assert.JSONEq(t, `[[], 1.1, false]`, cli.JSON("submit", "clean.yaml", "--dry-run", "--no-stop", "--repetition-penalty=1.1", "--no-trim-unfinished").
		Get("generationParams.[stoppingWords,repetitionPenalty,trimUnfinished]").Raw)

	misspelt := save(t, cli, "a.yaml", strings.Replace(cleanFile, "topP", "temprature", 1))
	assert.Contains(t, cli.Fails("submit", misspelt), `a.yaml:3: unknown key "temprature": did you mean "temperature"?`)
	assert.Contains(t, cli.Fails("submit", save(t, cli, "b.yaml", "modelName: x")), "b.yaml names no model")
	assert.Contains(t, cli.Fails("submit", "absent.json"), "absent.json cannot be read")
	assert.Regexp(t, `generationParams.topP: .*\n.*generationParams.bestOf: `, cli.Fails("submit", "clean.yaml", "--top-p=2", "--best-of=99"))
	assert.Equal(t, "[]", cli.JSON("list").Get("@ugly").Raw)
}

func TestReferenceFilesCanBeSubmitted(t *testing.T) {
	t.Parallel()
	paths := []string{harness.Reference(t, "reference/submission-a.json"), harness.Reference(t, "reference/submission-b.json")}
	s, cli := setup(t)
	s.AddModel(smol, modeltest.Options{})
	for _, path := range paths {
		file, err := os.ReadFile(path)
		require.NoError(t, err)
		want, got := gjson.ParseBytes(file), cli.JSON("submit", path)
		assert.Equal(t, "DEPLOYED", got.Get("status").String())
		// The files give the first of the settings, in the order in which they are printed.
		assert.Equal(t, want.Get("model_name").String(), got.Get("modelName").String())
		for theirs, ours := range map[string]string{"generation_params": "generationParams", "formatter": "formatter"} {
			given := want.Get(theirs + ".@values").Value().([]any)
			assert.Equal(t, given, got.Get(ours + ".@values").Value().([]any)[:len(given)])
		}
	}
}
