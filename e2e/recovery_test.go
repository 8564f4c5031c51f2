package e2e_test

import (
	"database/sql"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	_ "github.com/mattn/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

// stall makes the transaction that would finish a stage run for ever, so that a kill is sure to
// fall within the stage. The server must not be running. An empty stage undoes it.
func stall(t *testing.T, s *harness.Server, stage string) {
	t.Helper()
	db, err := sql.Open("sqlite3", filepath.Join(s.Data, "tiltyard.db"))
	require.NoError(t, err)
	defer db.Close()
	statements := `DROP TRIGGER IF EXISTS stall; DROP VIEW IF EXISTS forever;`
	if stage != "" {
		statements += `CREATE VIEW forever AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n;
			CREATE TRIGGER stall BEFORE INSERT ON run_events WHEN NEW.kind = 'STAGE_FINISHED' AND NEW.stage = '` + stage + `'
			BEGIN SELECT * FROM forever; END;`
	}
	_, err = db.Exec(statements)
	require.NoError(t, err)
}

func TestARunSurvivesAKillInEachStage(t *testing.T) {
	t.Parallel()
	judge := remotetest.New(t, remotetest.Say(`{"score": 7}`))
	s := harness.Start(t, "--safety-samples=8", "--profile-concurrency=2", "--profile-samples=4", "--evaluate-samples=2",
		"--judge-url="+judge.URL, "--judge-model="+remotetest.Model)
	s.AddModel("acme/old", modeltest.Options{})
	s.AddModel("acme/new", modeltest.Options{Seed: 1})
	dev := s.Developer("dev")
	old := dev.Deploy("acme/old")

	// killIn kills the server once in each stage of the run that begin starts, and returns the run.
	killIn := func(begin func() string, stages ...string) gjson.Result {
		var run string
		s.Stop()
		for _, stage := range stages {
			stall(t, s, stage)
			s.Start()
			if run == "" {
				run = begin()
			}
			harness.Until(t, stage+" runs", func() bool { return dev.Run(run).Get(`stages.#(name=="`+stage+`").status`).String() == "RUNNING" })
			s.Kill()
			harness.Until(t, "no engine outlives the server", func() bool { return len(s.Engines()) == 0 })
		}
		stall(t, s, "")
		s.Start()
		return dev.Succeeds(run)
	}

	var slug string
	holder := holdDownload(s, "acme/new")
	run := killIn(func() (run string) {
		slug, run = dev.Begin("submissionCreate", M{"modelRepo": "acme/new", "generationParams": harness.Quick()})
		harness.Receive(t, holder.Held())
		return run
	}, "DOWNLOAD", "TEMPLATE", "DEPLOY", "STRESS_CHECK")
	assert.Equal(t, allBuilt, stageStatuses(run))
	assert.Equal(t, "[2,2,2,2,2,2]", run.Get("stages.#.attempt").Raw, "each stage was repeated for its own kill alone")
	assert.Equal(t, 2, s.Hub.Downloads("acme/new", weightsFile))
	assert.Len(t, s.Files(), 2, "the half-written file is gone")
	for _, slug := range []string{old, slug} {
		assert.NotEmpty(t, dev.Chat(slug, "hello").Get("text").String())
	}

	for _, measurement := range []string{"SAFETY", "PROFILE", "EVALUATE"} {
		run = killIn(func() string {
			_, run := dev.Begin("submissionMeasure", M{"submission": slug, "measurement": measurement})
			return run
		}, measurement)
		assert.Equal(t, "[2]", run.Get("stages.#.attempt").Raw)
	}

	run = killIn(func() string {
		_, run := dev.Begin("submissionTeardown", M{"submission": slug})
		return run
	}, "UNDEPLOY", "DELETE_ARTIFACTS")
	assert.Equal(t, "[2,2]", run.Get("stages.#.attempt").Raw)
	assert.Equal(t, []string{"PENDING", "DEPLOYED", "INACTIVE", "TORNDOWN"}, harness.Strings(dev.Submission(slug, "statusChanges { to }").Get("statusChanges.#.to")))
	assert.Len(t, s.Files(), 1)

	// This kill falls after the file is stored and before the database knows.
	run = killIn(func() string {
		_, run := dev.Begin("submissionRedeploy", M{"submission": slug})
		harness.Until(t, "the file is stored", func() bool {
			return len(slices.DeleteFunc(s.Files(), func(path string) bool { return filepath.Base(path) != "model.gguf" })) == 2
		})
		return run
	}, "UPLOAD")
	assert.Equal(t, "[2,2,2,1,1,1]", run.Get("stages.#.attempt").Raw)
	assert.Len(t, s.Files(), 2)
}

func TestARunThatKeepsKillingTheServerFails(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/model", modeltest.Options{})
	var holders []*hubtest.Holder
	for range 5 {
		holders = append(holders, holdDownload(s, "acme/model"))
	}
	_, run := s.Admin.Begin("submissionCreate", M{"modelRepo": "acme/model"})
	for _, holder := range holders {
		harness.Receive(t, holder.Held())
		s.Kill()
		s.Start()
	}
	assert.Contains(t, s.Admin.Await(run).Get("stages.0.error.message").String(), "stopped 5 times")
	assert.Empty(t, s.Files())
}

func TestAStoppedServerHandsItsRunBack(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/model", modeltest.Options{})
	holder := holdDownload(s, "acme/model")
	_, run := s.Admin.Begin("submissionCreate", M{"modelRepo": "acme/model", "generationParams": harness.Quick()})
	harness.Receive(t, holder.Held())
	s.Admin.SubscribeSSE(harness.RunEvents, M{"run": run}).Next()
	s.Stop()
	assert.Empty(t, s.Files())
	assert.NotContains(t, s.Log(), "ERROR")

	s.Start()
	log := strings.Join(raws(s.Admin.Events(run, "").All()), "")
	assert.Contains(t, log, "this one is stopping")
	assert.NotContains(t, log, "without a word")
	s.Admin.Succeeds(run)
}

func TestAKilledEngineComesBack(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/model", modeltest.Options{})
	slug, run := s.Admin.Begin("submissionCreate", M{"modelRepo": "acme/model", "generationParams": M{"maxOutputTokens": 200, "stoppingWords": []string{}}})
	s.Admin.Events(run, "").Until(kindIs("STAGE_STARTED", "STRESS_CHECK"))
	require.NoError(t, syscall.Kill(s.Engines()[0], syscall.SIGKILL))
	assert.Equal(t, "[1,1,1,1,1]", s.Admin.Succeeds(run).Get("stages.#.attempt|[0,1,2,3,4]").Raw)

	require.NoError(t, syscall.Kill(s.Engines()[0], syscall.SIGKILL))
	harness.Until(t, "the status tells of both restarts", func() bool {
		return s.Admin.Do(`{ deployments { edges { node { status { health restarts } } } } }`, nil).Get("deployments.edges.0.node.status").Raw == `{"health":"READY","restarts":2}`
	})
	assert.NotEmpty(t, s.Admin.Chat(slug, "hello").Get("text").String())
	assert.Len(t, s.Engines(), 1)
}
