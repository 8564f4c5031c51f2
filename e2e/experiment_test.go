package e2e_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/e2e/traffic"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest/realmodel"
)

func TestTwelveVariantsShareOneBuildAndOneEngineAcrossKills(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel("acme/model", modeltest.Options{})
	searchTwelveVariants(t, s, "acme/model")
}

func TestRealTwelveVariantsShareOneBuildAndOneEngineAcrossKills(t *testing.T) {
	t.Parallel()
	folder := realmodel.Fetch(t, realmodel.DistilGPT2)
	s := harness.Start(t)
	s.Hub.Add(realmodel.DistilGPT2, string(folder))
	searchTwelveVariants(t, s, realmodel.DistilGPT2)
}

// searchTwelveVariants kills the server once while the variants are deployed, and once while they battle.
func searchTwelveVariants(t *testing.T, s *harness.Server, repo string) {
	incumbent := s.Admin.Finish("submissionCreate", M{"modelRepo": repo, "generationParams": M{"bestOf": 1, "maxOutputTokens": 3, "stoppingWords": []string{}}})
	s.Admin.Mutate("aliasSet", M{"name": "production", "submission": incumbent}, "")
	app, files := s.Account("app", "FRONTEND"), s.Files()
	restart := func() {
		assert.Len(t, s.Engines(), 1)
		s.Kill()
		harness.Until(t, "the engine has gone with its server", func() bool { return len(s.Engines()) == 0 })
		s.Start()
	}

	id := s.Admin.StartExperiment(M{
		"incumbent": "production", "promote": "production",
		"vary": M{"temperature": []float64{0.7, 0.9}, "bestOf": []int{1, 2}, "maxOutputTokens": []int{1, 2, 10}},
	})
	variants := harness.Strings(s.Admin.Experiment(id).Get("arms.#.submission.slug"))
	require.Len(t, variants, 12)
	restart()
	s.Admin.AwaitExperiment(id, "RUNNING")

	var e gjson.Result
	battles := 0
	for ; e.Get("status").String() != "FINISHED"; battles++ {
		require.Less(t, battles, 1000)
		voter := fmt.Sprint("voter-", battles)
		battle := app.Battle(voter, "Tell me about your garden.")
		// These voters like the longer reply.
		app.Vote(voter, battle, map[bool]string{true: "A", false: "B"}[len(battle.Get("replyA").String()) > len(battle.Get("replyB").String())])
		if battles == 15 {
			restart()
		}
		e = s.Admin.Experiment(id)
	}
	winner := e.Get(`arms.#(status=="WON")`)
	t.Logf("%s won after %d battles: %s", winner.Get("variation"), battles, winner.Get("[wins,losses,cost]").Raw)
	assert.Contains(t, winner.Get("variation").String(), "maxOutputTokens=10")
	assert.EqualValues(t, battles, e.Get("numBattles").Int())
	assert.Greater(t, winner.Get("cost.meanOutputTokens").Float(), 3.0)
	slug := winner.Get("submission.slug").String()
	assert.Equal(t, slug, s.Admin.Chat("production", "Hello!").Get("speaker.slug").String())

	assert.NotEmpty(t, app.Chat("production", "Hello!").Get("inputTokens").Int())
	s.Admin.AwaitStatus("TORNDOWN", slices.DeleteFunc(variants, func(variant string) bool { return variant == slug })...)
	tables := traffic.Tables(t, s)
	traffic.AwaitRuns(t, tables)
	traffic.AssertConsistent(t, tables)
	assert.Equal(t, 1, s.Hub.Downloads(repo, weightsFile))
	assert.Equal(t, []string{"1"}, traffic.Select(t, tables, "SELECT count(*) FROM run_events WHERE kind = 'STAGE_STARTED' AND stage = 'QUANTIZE'"))
	assert.Len(t, traffic.Select(t, tables, "SELECT id FROM artifacts UNION ALL SELECT id FROM deployments"), 2)
	assert.ElementsMatch(t, []string{incumbent, slug}, traffic.Select(t, tables, "SELECT slug FROM submissions s JOIN holds ON submission_id = s.id"))
	assert.Equal(t, files, s.Files())
	assert.Len(t, s.Engines(), 1)
	assert.Empty(t, app.Leaderboard(""))
}

func TestReferenceExperimentOperationsRunAsWritten(t *testing.T) {
	t.Parallel()
	operations := operationsIn(t, harness.Reference(t, "operations-learning.graphql"))
	s := harness.Start(t, "--runtime=none")
	models := s.Contestants()
	variables := M{"incumbent": models.Add("alder", 1000), "challengers": []string{models.Add("birch", 1000)}, "vary": M{"topP": []float64{0.5}}, "promote": "best"}
	id := s.Admin.Do(operations["ExperimentCreate"], variables).Get("experimentCreate.experiment.id").String()
	s.Admin.AwaitExperiment(id, "RUNNING")
	assert.JSONEq(t, `{"status": "RUNNING", "numBattles": 0, "winner": null, "arms": [
		{"submission": {"slug": "birch_v1"}, "wins": 0, "losses": 0}, {"submission": {"slug": "alder_v2"}, "wins": 0, "losses": 0}
	]}`, s.Admin.Do(operations["Experiment"], M{"id": id}).Get("experiment").Raw)
}
