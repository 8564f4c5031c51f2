//go:build browser

package browser_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

func TestVotersAreVoidedRestoredAndErased(t *testing.T) {
	t.Parallel()
	s, _ := startContestants(t)
	app := s.Account("app", "FRONTEND")
	for range 20 {
		app.Vote("lefty", app.Battle("lefty", "Hello."), "A")
	}
	app.Vote(plantedMarkup, app.Battle(plantedMarkup, "Hello."), "B")
	vote(s, "TIE")

	drive(t, s, "voters.js", M{"frontendKey": app.Key, "markup": plantedMarkup}, cues{
		"two votes count": func() {
			assert.EqualValues(t, 2, app.Do(`{ arena { ratedBattles } }`, nil).Get("arena.ratedBattles").Int())
		},
	})
}

func TestAnAliasIsMovedAndRolledBack(t *testing.T) {
	t.Parallel()
	s, models := startContestants(t, "--max-page=3")
	cedar := models.Add("cedar", 700)

	drive(t, s, "aliases.js", M{"developerKey": s.Developer("ada").Key, "markup": plantedMarkup}, cues{
		"move it to cedar": func() { s.Admin.Mutate("aliasSet", M{"name": "production", "submission": cedar}, "") },
	})
}

func TestAccountsAndKeysAreMadeAndRevoked(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none", "--max-page=2")
	s.Account("app", "FRONTEND")

	drive(t, s, "accounts.js", M{"markup": plantedMarkup}, nil)
}

func TestADeviceShowsItsEnginesAndWhatHoldsThem(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddModel(repo, modeltest.Options{})
	first, second := s.Admin.Deploy(repo), s.Admin.Deploy(repo)
	tearDown := func(slug string) func() {
		return func() { s.Admin.Finish("submissionTeardown", M{"submission": slug}) }
	}

	drive(t, s, "devices.js", nil, cues{"tear down the first": tearDown(first), "tear down the second": tearDown(second)})
}

func TestEachRoleIsOfferedItsOwnPages(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	app := s.Account("app", "FRONTEND")
	token := app.Mutate("voterTokenCreate", M{"voter": "ann"}, "token").Get("token").String()

	drive(t, s, "navigation.js", M{"frontendKey": app.Key, "developerKey": s.Developer("ada").Key, "token": token}, nil)
}
