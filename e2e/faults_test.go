package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

func storedHash(c *harness.Client, slug string) string {
	return c.Submission(slug, "holds { artifact { sha256 } }").Get("holds.0.artifact.sha256").String()
}

func TestABadDownloadGivesTheSameArtifactAsAGoodOne(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/clean", modeltest.Options{})
	want := storedHash(s.Admin, s.Admin.Deploy("acme/clean"))
	require.Len(t, want, 64)

	for name, c := range map[string]struct {
		fault hubtest.Fault
		says  string
	}{
		"cut":     {hubtest.CutShort(50_000), ""},
		"corrupt": {hubtest.Corrupt(), "Trying again"},
		"limited": {hubtest.RateLimit(time.Second), "limit"},
		"down":    {hubtest.Status(http.StatusBadGateway), "Hub"},
	} {
		repo := "acme/" + name
		s.AddModel(repo, modeltest.Options{})
		s.Hub.Script(repo, weightsFile, c.fault)
		slug, run := s.Admin.Begin("submissionCreate", M{"modelRepo": repo, "generationParams": harness.Quick()})
		assert.True(t, slices.ContainsFunc(s.Admin.Events(run, "").All(), logSays(c.says)), name)
		s.Admin.Succeeds(run)
		assert.Equal(t, want, storedHash(s.Admin, slug), name)
	}
	assert.Len(t, s.Files(), 5)
}

func TestARunWaitsForAFullDiskToBeFreed(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--artifact-quota=1MB")
	s.AddModel("acme/model", modeltest.Options{})
	filler := filepath.Join(s.Data, "artifacts", "filler")
	require.NoError(t, os.WriteFile(filler, make([]byte, 990_000), 0o600))

	_, run := s.Admin.Begin("submissionCreate", M{"modelRepo": "acme/model", "generationParams": harness.Quick()})
	s.Admin.Events(run, "").Until(logSays("Waiting for disk space"))
	assert.Contains(t, s.Admin.Run(run).Get("waitingFor").String(), "disk space")
	assert.Zero(t, s.Hub.Downloads("acme/model", weightsFile), "the space is checked first")
	require.NoError(t, os.Remove(filler))
	assert.Equal(t, allBuilt, stageStatuses(s.Admin.Succeeds(run)))

	s.AddModel("acme/large", modeltest.Options{Shape: tiny.Shape{Hidden: 256}})
	_, run = s.Admin.Begin("submissionCreate", M{"modelRepo": "acme/large"})
	assert.Equal(t, "DISK_FULL", s.Admin.Await(run).Get(`stages.#(name=="UPLOAD").error.code`).String(), "what can never fit does not wait")
}

func TestACancelCleansUpAndAnotherRunTakesOver(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/model", modeltest.Options{})
	dev := s.Developer("dev")
	input := M{"modelRepo": "acme/model", "generationParams": harness.Quick()}

	holder := holdDownload(s, "acme/model")
	slug, run := dev.Begin("submissionCreate", input)
	harness.Receive(t, holder.Held())
	harness.Until(t, "the upload has begun", func() bool { return len(s.Files()) == 1 })
	dev.RefusedWith("INVALID_STATE", "submissionTeardown", M{"submission": slug})
	start := time.Now()
	assert.JSONEq(t, `{"run": {"status": "CANCELED"}, "submission": {"status": "FAILED"}, "userErrors": []}`,
		dev.Mutate("runCancel", M{"run": run}, "run { status } submission { status }").Raw)
	harness.Until(t, "the half-written file is gone", func() bool { return len(s.Files()) == 0 })
	t.Logf("a download was canceled and cleaned up in %s", time.Since(start))
	dev.RefusedWith("INVALID_STATE", "runCancel", M{"run": run})

	holder = holdDownload(s, "acme/model")
	_, builder := dev.Begin("runRetry", M{"run": run})
	harness.Receive(t, holder.Held())
	slow, waiter := dev.Begin("submissionCreate", M{"modelRepo": "acme/model", "generationParams": M{"bestOf": 16, "maxOutputTokens": 1024, "stoppingWords": []string{}}})
	events := dev.Events(waiter, "")
	events.Until(logSays("building the same weights"))
	dev.Mutate("runCancel", M{"run": builder}, "")
	events.Until(kindIs("STAGE_STARTED", "STRESS_CHECK"))

	start = time.Now()
	dev.Mutate("runCancel", M{"run": waiter}, "")
	harness.Until(t, "the engine is gone", func() bool { return len(s.Engines()) == 0 })
	t.Logf("a stress check was canceled and its engine stopped in %s", time.Since(start))
	assert.Equal(t, "SUCCEEDED SUCCEEDED SUCCEEDED SUCCEEDED SUCCEEDED CANCELED", stageStatuses(dev.Run(waiter)))
	assert.Equal(t, "FAILED", dev.Status(slow))

	_, again := dev.Begin("runRetry", M{"run": builder})
	assert.Equal(t, buildShared, stageStatuses(dev.Succeeds(again)))
	assert.Equal(t, again, dev.Run(builder).Get("children.0.id").String())
	dev.RefusedWith("INVALID_STATE", "runRetry", M{"run": builder})
}

func TestALastingFaultFailsAtOnceInItsOwnStage(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	folder := string(modeltest.Write(t, modeltest.Options{}))
	weights, err := os.ReadFile(filepath.Join(folder, weightsFile))
	require.NoError(t, err)
	copy(weights[len(weights)-2:], "\xc0\x7f") // NaN in BF16
	require.NoError(t, os.WriteFile(filepath.Join(folder, weightsFile), weights, 0o600))
	s.Hub.Add("acme/diverged", folder)
	slug, id := s.Admin.Begin("submissionCreate", M{"modelRepo": "acme/diverged"})
	run := s.Admin.Await(id)
	assert.Equal(t, "CANCELED FAILED CANCELED CANCELED CANCELED CANCELED", stageStatuses(run))
	assert.EqualValues(t, 1, run.Get("stages.1.attempt").Int())
	assert.Contains(t, run.Get("stages.1.error.message").String(), "NaN")
	assert.NotEmpty(t, run.Get("stages.1.error.hint").String())
	assert.Equal(t, "FAILED", s.Admin.Status(slug))
	assert.Empty(t, s.Files())
}

func TestADamagedArtifactIsBuiltAgain(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/model", modeltest.Options{})
	slug := s.Admin.Deploy("acme/model")
	s.Stop()
	file := s.Files()[0]
	require.NoError(t, os.Chmod(file, 0o600))
	require.NoError(t, os.Truncate(file, 1000))
	s.Start()

	s.Admin.RefusedWith("ARTIFACT_CORRUPT", "chat", M{"submission": slug, "conversation": harness.Conversation("hello")})
	assert.Equal(t, "ARTIFACT_CORRUPT", s.Admin.Submission(slug, "recentFailures { code }").Get("recentFailures.0.code").String())
	s.Admin.Finish("submissionResubmit", M{"submission": slug})
	assert.Equal(t, 2, s.Hub.Downloads("acme/model", weightsFile))
	assert.NotEmpty(t, s.Admin.Chat(slug, "hello").Get("text").String())
}
