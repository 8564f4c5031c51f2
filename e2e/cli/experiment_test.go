package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

func TestAnExperimentIsWatchedToItsWinnerOnATerminal(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--sweep-interval=200ms")
	cli, models, app := s.CLI(harness.AdminKey), s.Contestants(), s.Account("app", "FRONTEND")
	s.Admin.Mutate("aliasSet", M{"name": "production", "submission": models.Add("alder", 0)}, "")
	models.Script("alder", harness.ByTemperature(map[float64]float64{0.5: 9000, 1.5: -9000}))

	screen := onTerminal(t, cli, "experiment", "production", "--temperature", "0.5,1.5", "--promote", "production")
	screen.await("RUNNING: 0 battles")
	app.Play(8)
	screen.await("RUNNING: 8 battles")
	id := cli.JSON("experiment", "list").Get("0.id").String()
	assert.Regexp(t, `contending +\d+ +100% .* temperature=0.5\n`, cli.Run("experiment", "show", id))
	app.Play(60)
	text := screen.end(0)
	assert.Contains(t, text, "\x1b[J", "the table is drawn again in place")
	assert.Contains(t, text, "The winner is alder_v2 (temperature=0.5).")
	assert.Contains(t, text, "The alias production has moved to it.")

	assert.Equal(t, "alder_v2", cli.JSON("experiment", "watch", id).Get("winner.slug").String())
	assert.Regexp(t, id+` +FINISHED +2 +\d+ +alder_v1 +alder_v2`, cli.Run("experiment", "list"))
	assert.Contains(t, cli.Fails("experiment", "cancel", id), "already ended")
	assert.Contains(t, cli.Fails("experiment", "watch", "abt_0"), "no experiment")
	assert.Contains(t, cli.Fails("experiment", "production", "--top-p", "0.5,7"), "vary.topP: topP is 7")
	assert.Contains(t, cli.Fails("experiment"), "name the submission or alias to beat")
}

func TestAnExperimentIsDesignedInAFileAndJudgedByItsOwner(t *testing.T) {
	t.Parallel()
	_, cli := setup(t)
	slug := strings.TrimSpace(cli.Run(quick("submit", repo, "-q", "--unlisted")...))
	assert.Contains(t, cli.Run("show", slug), "unlisted")
	design := save(t, cli, "design.yaml", "incumbent: "+slug+"\njudge: owner\nvary:\n  topK: [1, 2]\n  stoppingWords: [[a, b], []]\n  formatter: [{botTemplate: '{message}'}]\n")

	started := cli.JSON("experiment", "-f", design, "--top-k=3", "--preset=vicuna", "--no-wait")
	assert.Equal(t, []string{`topK=3 stoppingWords=["a","b"] formatter=VICUNA`, "topK=3 stoppingWords=[] formatter=VICUNA"}, harness.Strings(started.Get("arms.#.variation")))
	id := started.Get("id").String()
	out := cli.Reading("a\nb\nt\n").Run("experiment", "watch", id)
	assert.Contains(t, out, "RUNNING: 3 battles judged by")
	assert.Contains(t, out, "`tiltyard experiment watch "+id+"` goes on")
	assert.Contains(t, cli.Run("experiment", "cancel", id), "There is no winner.")
	assert.Contains(t, cli.Fails("experiment", "watch", id), "ended as CANCELED")

	stops := cli.JSON("experiment", slug, "--judge=owner", "--stop", `\n`, "--no-stop", "--no-wait")
	assert.Equal(t, []string{`stoppingWords=["\n"]`, "stoppingWords=[]"}, harness.Strings(stops.Get("arms.#.variation")))
}
