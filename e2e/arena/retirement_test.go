package arena_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

func statusChanges(c *harness.Client, slug string) (changes []string) {
	for _, change := range c.Submission(slug, "statusChanges { to reason }").Get("statusChanges").Array() {
		changes = append(changes, change.Get("to").String()+" "+change.Get("reason").String())
	}
	return changes
}

func TestVotesAloneTearDownAWeakModelAndSpareAProtectedOne(t *testing.T) {
	t.Parallel()
	s, models, app := startArena(t, "--teardown-after=500ms")
	models.Script("birch", harness.Saying(1090))
	for i := range 7 {
		models.Add(fmt.Sprint("good-", i), float64(1091+i))
	}
	// The two of the test give equal replies, so it reaches no verdict.
	weak, shielded, rival := models.Add("weak", 800), models.Add("shielded", 801), models.Add("rival", 801)
	test := s.Admin.Mutate("abTestCreate", M{"a": shielded, "b": rival}, "abTest { id }").Get("abTest.id").String()

	app.Play(3000)
	harness.Until(t, "the weak one is torn down", func() bool { return app.Status(weak) == "TORNDOWN" })
	assert.Equal(t, []string{"PENDING OWNER", "DEPLOYED PIPELINE", "INACTIVE UNDERPERFORMING", "TORNDOWN PIPELINE"}, statusChanges(s.Admin, weak))
	figures := s.Admin.Submission(weak, "retirement { reason battles rating bar evidence poolSize }").Get("retirement")
	assert.Equal(t, "UNDERPERFORMING", figures.Get("reason").String())
	assert.GreaterOrEqual(t, figures.Get("battles").Int(), int64(200))
	assert.GreaterOrEqual(t, figures.Get("evidence").Float(), 100.0)
	assert.Less(t, figures.Get("rating").Float(), figures.Get("bar").Float())
	assert.Equal(t, "null", app.Submission(weak, "retirement { bar }").Get("retirement").Raw, "the evidence is its owner's")
	assert.Contains(t, app.Leaderboard(""), weak, "its rating outlives it")

	assert.Equal(t, []string{"PENDING OWNER", "DEPLOYED PIPELINE", "PROTECTED AB_TEST"}, statusChanges(s.Admin, shielded))
	s.Admin.Mutate("abTestCancel", M{"abTest": test}, "")
	harness.Until(t, "one that was protected goes too", func() bool { return app.Status(shielded) == "TORNDOWN" || app.Status(rival) == "TORNDOWN" })
}

func TestTheBattleBudgetRetiresAnyModelAndSaysSo(t *testing.T) {
	t.Parallel()
	s, models, app := startArena(t, "--battle-budget=10")
	best := models.Add("cedar", 2000)
	for i, slug := range []string{"alder_v1", "birch_v1"} {
		s.Admin.Mutate("aliasSet", M{"name": fmt.Sprint("alias-", i), "submission": slug}, "")
	}
	harness.Until(t, "it is retired", func() bool {
		app.Play(8)
		return app.Status(best) == "INACTIVE"
	})
	change := s.Admin.Submission(best, "statusChanges { reason detail }").Get("statusChanges.@reverse.0")
	assert.Equal(t, "BATTLE_BUDGET", change.Get("reason").String())
	assert.Contains(t, change.Get("detail").String(), "budget of 10 battles")
	assert.Equal(t, []string{"DEPLOYED", "DEPLOYED"}, []string{app.Status("alder_v1"), app.Status("birch_v1")})
}
