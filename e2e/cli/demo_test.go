package cli_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

const smol, distil, gpt2 = "HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2", "openai-community/gpt2"

func demoWith(t *testing.T, repos ...string) (harness.CLI, *hubtest.Server) {
	t.Helper()
	hub := hubtest.New(t)
	for i, repo := range repos {
		hub.Add(repo, string(modeltest.Write(t, modeltest.Options{Seed: uint64(i)})))
	}
	return harness.NewCLI(t).With("HF_ENDPOINT="+hub.URL, "GOMAXPROCS=1"), hub
}

func demo(args ...string) []string { return append([]string{"demo", "--listen=127.0.0.1:0"}, args...) }

func TestTheDemoOnATerminalAsksForTheVoteAndStaysUp(t *testing.T) {
	t.Parallel()
	cli, hub := demoWith(t, smol, distil)
	download := holdDownload(hub, smol)
	s := onTerminal(t, cli, demo()...)
	s.await("░")
	download.Release()

	s.await("Which reply is better?")
	assert.NotContains(t, s.text(), "A was")
	s.press("what\nB\n")
	s.await("submit OWNER/NAME")
	winner := regexp.MustCompile(`B was (\S+)\.`).FindStringSubmatch(s.text())[1]
	assert.Regexp(t, `\n1 .* 100% +`+winner+`\n2 `, s.text())

	link := regexp.MustCompile(`(http://\S+)/#key=(\S+)`).FindStringSubmatch(s.text())
	require.NotNil(t, link)
	assert.JSONEq(t, `{"viewer": {"role": "ADMIN"}, "arena": {"poolSize": 2, "ratedBattles": 1}}`,
		harness.ClientAt(t, link[1], link[2]).Do(`{ viewer { role } arena { poolSize ratedBattles } }`, nil).Raw)
	assert.Contains(t, cli.Fails(demo()...), "another server is using demo-data")
	s.press(ctrlC)
	s.end(0)
}

func TestTheDemoOfflineTakesTinyModelsAndRunsTwice(t *testing.T) {
	t.Parallel()
	online, _ := demoWith(t, smol, distil)
	// A real installation's variables mean nothing to it.
	offline := online.With("HF_ENDPOINT="+unreachable(t), "TILTYARD_DATA=real", "TILTYARD_DATABASE=real", "TILTYARD_S3_ENDPOINT=real")

	first := offline.Run(demo("--exit")...)
	assert.Contains(t, first, "The Hub cannot be reached")
	assert.Equal(t, 2, strings.Count(first, "is a tiny checkpoint"))
	assert.Regexp(t, `\n  A  [a-zA-Z]+ .*\n(     .*\n)*\n  B  [a-zA-Z]+ `, first)
	assert.Contains(t, first, "the demo votes")
	assert.NotContains(t, first, "\x1b")
	assert.NoDirExists(t, filepath.Join(offline.Dir, "real"))

	second := offline.Run(demo("--exit", "--tiny")...)
	assert.NotContains(t, second, "DOWNLOAD")
	assert.Regexp(t, ` 2 +2 +\S+% +demo-tiny-llama_v1\n`, second)

	// Once the Hub is back, the stand-ins make way. The real models then need it no more.
	for _, cli := range []harness.CLI{online, offline} {
		output := cli.Run(demo("--exit")...)
		assert.NotContains(t, output, "tiny checkpoint")
		assert.Regexp(t, `A was (hug|dis)\S+, and B was (hug|dis)`, output)
	}
}

func TestTheDemoTakesGPT2WhereTheHubRefusesSmolLM2(t *testing.T) {
	t.Parallel()
	for name, refuse := range map[string]func(*hubtest.Server){
		"gated":   func(hub *hubtest.Server) { hub.SetAccess(smol, hubtest.Access{Gated: true}) },
		"unknown": func(hub *hubtest.Server) { hub.SetAccess(smol, hubtest.Access{Private: true}) },
		"at a download": func(hub *hubtest.Server) {
			hub.SetMirror(hubtest.Mirror{})
			hub.Script(smol, weights, hubtest.Status(http.StatusForbidden))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cli, hub := demoWith(t, smol, distil, gpt2)
			refuse(hub)
			output := cli.Run(demo("--exit")...)
			assert.Contains(t, output, "The Hub refuses "+smol+", so the demo takes "+gpt2+".")
			assert.Contains(t, output, "was openai-community-gpt2_v1")
		})
	}
}

func TestTheDemoGoesOnAfterAnInterruptedDownload(t *testing.T) {
	t.Parallel()
	cli, hub := demoWith(t, smol, distil)
	download := holdDownload(hub, smol)
	s := piped(t, cli, demo()...)
	harness.Receive(t, download.Held())
	require.NoError(t, s.command.Process.Signal(os.Interrupt))
	s.end(130)

	output := cli.Run(demo("--exit")...)
	assert.Contains(t, output, "an earlier run")
	assert.NotContains(t, output, "_v2")
}

func TestTheDemoRefusesAServersFolder(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Stop()
	assert.Contains(t, s.CLI("").Fails(demo("--data", s.Data)...), "is a server's data folder")
}

func TestTheDemoLearnsARewardThatWins(t *testing.T) {
	t.Parallel()
	cli, _ := demoWith(t)
	output := cli.Run(demo("--exit", "--tiny", "--learn")...)
	assert.Contains(t, output, "It is published as demo_v1.")
	var wins, losses int
	_, err := fmt.Sscanf(output[strings.LastIndex(output, "won "):], "won %d, lost %d", &wins, &losses)
	require.NoError(t, err)
	assert.Greater(t, wins, losses)
}
