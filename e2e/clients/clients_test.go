//go:build node

// Package clients_test runs the npm clients in this folder against the real binary.
package clients_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func TestClients(t *testing.T) {
	const origin = "https://app.example"
	s := harness.Start(t, "--cors-origins="+origin, "--rate-limits")
	s.AddModel("acme/tiny", modeltest.Options{})
	developer := s.Developer("dev")
	slug, run := developer.Begin("submissionCreate", harness.M{"modelRepo": "acme/tiny", "generationParams": harness.M{"bestOf": 1, "stoppingWords": []string{}}})
	developer.Succeeds(run)
	s.Admin.Mutate("aliasSet", harness.M{"name": "default", "submission": slug}, "")
	failing := s.Endpoint("failing", remotetest.New(t, func(r remotetest.Request) remotetest.Answer {
		if r.Last() != "fail" {
			return remotetest.Answer{Text: "Hello."}
		}
		return remotetest.Answer{Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: `data: {"choices":[{"delta":{"content":"Once upon"}}]}` + "\n\ndata: {\n\n"}
	}).URL)
	env := append(os.Environ(), "TILTYARD_URL="+s.URL, "ORIGIN="+origin, "SLUG="+slug, "RUN="+run, "FAILING="+failing,
		"DEVELOPER_KEY="+developer.Key, "FRONTEND_KEY="+s.Account("app", "FRONTEND").Key)

	files, err := filepath.Glob("*.test.js")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(file, func(t *testing.T) {
			command := exec.CommandContext(t.Context(), "node", "--test", "--test-reporter=spec", "--test-timeout=120000", file)
			command.Env = env
			output, err := command.CombinedOutput()
			t.Logf("%s", output)
			assert.NoError(t, err)
		})
	}
}
